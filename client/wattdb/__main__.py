from wattdb.cli import main

main()
