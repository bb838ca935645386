from mrkube.cli import main

main()
