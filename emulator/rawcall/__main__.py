from rawcall.cli import main

main()
