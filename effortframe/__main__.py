"""`python -m effortframe`."""

import sys

from effortframe.cli import main

if __name__ == "__main__":
    sys.exit(main())
