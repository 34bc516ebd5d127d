"""`oeclbf bench`."""

import hashlib
import json
from pathlib import Path

from oeclbf_ros.choices import MethodName, Part
from oeclbf_ros.errors import InputError
from oeclbf_ros.outputs import resumable
from oeclbf_ros.parallel import Workers
from oeclbf_ros.preparation import prepare
from oeclbf_ros.progress import progress_bar
from oeclbf_ros.resources import source_digest
from oeclbf_ros.results.folder import as_line
from oeclbf_ros.results.statistics import aggregate
from oeclbf_ros.results.tables import print_suite
from oeclbf_ros.scenario.generators import SUITES, generate
from oeclbf_ros.scenario.reading import load_suite
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.sim.runs import run_suite

SUITE, RESULTS = "_suite.jsonl", "_results.json"  # no scenario's name begins with an underscore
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
    labels = ["+".join(sorted({s.method.value for s in variant})) for variant in variants]
    lines = "".join(map(as_line, variants[0]))
    job = {
        "suite": hashlib.sha256(lines.encode()).hexdigest(),
        "methods": labels,
        "without": sorted(part.value for part in without),
        "source": source_digest(),
    }

    columns, failed = {}, []
    with resumable(out, Path(suite).stem, json.dumps(job)) as folder, progress_bar() as bar:
        (folder / SUITE).write_text(lines, "utf-8")
        for label, variant in zip(labels, variants, strict=True):
            place = folder / label if len(variants) > 1 else folder
            results = run_suite(variant, place, without, workers)
            summaries = list(bar.track(results, len(variant), description=label))
            columns[label] = aggregate(summaries)
            failed += sorted(place / s["name"] for s in summaries if not s["passed"])
        (folder / RESULTS).write_text(json.dumps(columns, indent=1) + "\n", "utf-8")
    print_suite(columns)
    for place in failed[:MOST_NAMED]:
        print(f"failed: {place}")
    if len(failed) > MOST_NAMED:
        print(f"... and {len(failed) - MOST_NAMED} more")
    print(f"Flights and their pictures: {folder}")
    return not failed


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
