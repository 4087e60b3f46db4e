"""python -m benchmarks: prints Markdown tables. The R peers need `Rscript` on the PATH; docs/speed.md has the rest."""

import argparse
import secrets
import warnings

from benchmarks import contests, overheads, tickets, verbs

PARTS = {  # each with its usual sizes
    "peers": (contests.rows, [100_000]),
    "overheads": (overheads.rows, [150, 5_000, 100_000, 1_000_000]),
    "tickets": (tickets.rows, [2_000, 20_000]),
    "verbs": (verbs.rows, [5_000]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=["peers", "overheads", "tickets"])
    parser.add_argument("--only", nargs="+", default=[], help="job names, as in the first column")
    parser.add_argument("--sizes", nargs="+", type=int, help="numbers of rows; for the peers, the most")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="by default, a fresh one")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"Seed {options.seed}")
    for part in options.parts:
        print()
        rows, sizes = PARTS[part]
        for number, row in enumerate(rows(options.only, options.sizes or sizes, options.seed)):
            print("|", " | ".join(row), "|" + ("\n" + "|---" * len(row) + "|") * (number == 0), flush=True)


if __name__ == "__main__":
    main()
