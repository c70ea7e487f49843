from abm.cli import main

main()
