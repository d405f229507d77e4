from holodeck.cli.main import main

main(prog_name="holodeck")
