"""`python -m edgekiln`, which is what torchrun starts."""

from edgekiln.cli.main import main

if __name__ == "__main__":
    main()
