from support.seeding import Defects

defects = Defects("mumo")
