"""Measures Creel and stock Hadoop's ResourceManager with one driver, in turn."""

import argparse
import json
import resource
import signal
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import daemons
import study
from hadoop import SCHEDULERS
from results import Results
from trials import Trials


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/compare", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"of {', '.join(study.PARTS)} [default: all, or with --quick the first]",
    )
    parser.add_argument("--quick", action="store_true", help="one short round, and no tuning")
    parser.add_argument("--json", action="store_true", help="print each figure's median as JSON")
    parser.add_argument("--rounds", type=int, choices=range(1, 10), metavar="N", help="default: 3")
    parser.add_argument("--scheduler", choices=SCHEDULERS, help="Hadoop's [default: its faster]")
    parser.add_argument("--trial", action="store_true", help="a tiny site, to try the set-up")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(study.PARTS):
        parser.error(f"no part is called {min(unknown)}; there are {', '.join(study.PARTS)}")
    plan = study.TRIAL if options.trial else study.QUICK if options.quick else study.FULL
    schedulers = (options.scheduler,) if options.scheduler else plan.schedulers
    plan = replace(plan, rounds=options.rounds or plan.rounds, schedulers=schedulers)

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # So that the daemons are ended too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("benches/compare: stopped"))
    results = Results()
    with tempfile.TemporaryDirectory(prefix="creel-compare-") as scratch:
        trials = Trials(Path(scratch))
        running = study.Study(trials, plan, results)
        try:
            for part in options.parts or plan.parts:
                study.PARTS[part](running)
        except daemons.Failed as failure:
            sys.exit(f"{results}\nbenches/compare: {failure}")
    print(results, file=sys.stderr if options.json else sys.stdout)
    if options.json:
        print(json.dumps(results.medians(), indent=2))


main()
