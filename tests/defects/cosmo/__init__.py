from support.seeding import Defects

defects = Defects("cosmo")
