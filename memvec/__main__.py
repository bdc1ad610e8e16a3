from memvec.cli.main import main

main()
