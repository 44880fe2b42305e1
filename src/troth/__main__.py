from troth._cli import main

main(prog_name="troth")
