from cosa_keras.cli.main import main

main(prog_name="cosa")
