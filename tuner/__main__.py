from tuner.cli.main import main

main(prog_name="tuner")
