from quietscan.cli.main import main

main()
