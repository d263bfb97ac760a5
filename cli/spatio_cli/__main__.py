from spatio_cli import main

main()
