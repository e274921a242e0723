from edgewalk.cli import main

main()
