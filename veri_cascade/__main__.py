from veri_cascade.cli import main

main()
