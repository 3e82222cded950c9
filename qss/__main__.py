from qss.cli.main import main

main()
