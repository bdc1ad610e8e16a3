"""The command line. It parses, calls and formats; the rules live in the core."""
