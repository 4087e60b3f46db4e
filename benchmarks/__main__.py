"""python -m benchmarks: prints Markdown tables. The R peers need `Rscript` on the PATH; docs/speed.md has the rest."""

import argparse
import secrets

from benchmarks import contests, overheads, tickets, verbs

PARTS = {"peers": contests.rows, "verbs": verbs.rows, "overheads": overheads.rows, "tickets": tickets.rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--only", nargs="+", default=[], help="job names, as in the first column")
    parser.add_argument("--sizes", nargs="+", type=int, default=[150, 5_000, 100_000, 1_000_000])
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="by default, a fresh one")
    options = parser.parse_args()
    print(f"Seed {options.seed}")
    for part in options.parts:
        print()
        for number, row in enumerate(PARTS[part](options.only, options.sizes, options.seed)):
            print("|", " | ".join(row), "|" + ("\n" + "|---" * len(row) + "|") * (number == 0), flush=True)


if __name__ == "__main__":
    main()
