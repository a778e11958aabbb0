from seqthink.cli import main

main()
