from crosswire.console.commands import main

main(prog_name="crosswire")
