"""`oeclbf bench`."""

import json
from pathlib import Path

import filelock

from oeclbf_ros.choices import MethodName, Part
from oeclbf_ros.errors import FlightError, InputError
from oeclbf_ros.parallel import Workers
from oeclbf_ros.preparation import prepare
from oeclbf_ros.progress import progress_bar
from oeclbf_ros.resources import source_digest
from oeclbf_ros.results.folder import as_line, claim
from oeclbf_ros.results.statistics import aggregate
from oeclbf_ros.results.tables import print_suite
from oeclbf_ros.scenario.generators import SUITES, generate
from oeclbf_ros.scenario.reading import load_suite
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.sim.runs import run_suite

SUITE, RESULTS = "_suite.jsonl", "_results.json"  # no scenario's name begins with an underscore
UNFINISHED, LOCK = "_unfinished.json", "_lock"
MOST_NAMED = 10


def run_bench(
    suite: str,
    out: Path | None,
    methods: list[MethodName],
    workers: Workers,
    flights: int | None,
    seed: int,
    without: frozenset[Part],
) -> bool:
    """Returns whether every drone of every flight ended safely at its goal."""
    scenarios = _scenarios(suite, flights, seed)
    variants = [
        [prepare(s, method, s.name) for s in scenarios]
        for method in dict.fromkeys(methods) or [None]
    ]
    if without and any(s.method != MethodName.OECLBF for variant in variants for s in variant):
        raise InputError("--without applies to the method oeclbf alone; remove one or the other")
    workers.check()
    run = {
        "methods": [
            sorted({scenario.method.value for scenario in variant}) for variant in variants
        ],
        "without": sorted(part.value for part in without),
        "source": source_digest(),
    }
    folder = _claim_or_resume(
        out, Path(suite).stem, "".join(map(as_line, variants[0])), json.dumps(run)
    )

    columns, failed = {}, []
    try:
        with filelock.FileLock(folder / LOCK, 0), progress_bar() as bar:
            for variant in variants:
                label = "+".join(sorted({scenario.method.value for scenario in variant}))
                place = folder / label if len(variants) > 1 else folder
                results = run_suite(variant, place, without, workers)
                summaries = list(bar.track(results, len(variant), description=label))
                columns[label] = aggregate(summaries)
                failed += sorted(
                    place / summary["name"] for summary in summaries if not summary["passed"]
                )
    except filelock.Timeout:
        raise InputError(f"out: another bench is at work in {folder}; let it finish") from None
    except KeyboardInterrupt:
        raise FlightError(f"interrupted; to go on, run it again with --out {folder}") from None
    (folder / RESULTS).write_text(json.dumps(columns, indent=1) + "\n", encoding="utf-8")
    for name in (UNFINISHED, LOCK):
        (folder / name).unlink(missing_ok=True)
    print_suite(columns)
    for place in failed[:MOST_NAMED]:
        print(f"failed: {place}")
    if len(failed) > MOST_NAMED:
        print(f"... and {len(failed) - MOST_NAMED} more")
    print(f"Flights and their pictures: {folder}")
    return not failed


def _claim_or_resume(out: Path | None, name: str, suite: str, run: str) -> Path:
    if out and ((folder := out.expanduser()) / UNFINISHED).is_file() and (folder / SUITE).is_file():
        if [(folder / file).read_text("utf-8") for file in (SUITE, UNFINISHED)] != [suite, run]:
            raise InputError(
                f"out: {folder} holds an unfinished bench of other scenarios, options or code; "
                "repeat that command, or name a new folder"
            )
        print(f"going on in {folder}")
        return folder
    folder = claim(out, name, SUITE, suite)
    (folder / UNFINISHED).write_text(run, "utf-8")
    return folder


def _scenarios(suite: str, flights: int | None, seed: int) -> list[Scenario]:
    path = Path(suite).expanduser()
    if suite in SUITES and not path.is_file():
        return generate(suite, flights, seed)
    if not path.exists():
        raise InputError(f"{suite}: no such file; give a path or one of {', '.join(SUITES)}")
    if seed:
        raise InputError(
            f"--seed draws a built-in suite's worlds, and {suite} has its own; remove it"
        )
    return load_suite(path)[:flights]
