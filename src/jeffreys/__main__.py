"""`python -m jeffreys` is the command line."""

from jeffreys.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
