"""`python -m fullrobin` is the command."""

from fullrobin.cli import main

if __name__ == "__main__":
    main()
