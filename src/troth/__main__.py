from troth.cli import main

main(prog_name="troth")
