"""`oeclbf replay`."""

import contextlib
import csv
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oeclbf_ros.bags.reader import BagReader
from oeclbf_ros.bags.replay import Replay, Replayed, changed
from oeclbf_ros.bags.shadow import Shadow
from oeclbf_ros.cli.explanation import explain, triple
from oeclbf_ros.core.insight import named, reason
from oeclbf_ros.errors import InputError, needs_extra
from oeclbf_ros.outputs import new_file
from oeclbf_ros.preparation import require_setpoints

MOST_SPELLS = 20
SPELL_GAP = 0.3  # s between steps that still belong to one spell
COLUMNS = "t drone mode differs recorded_vx recorded_vy recorded_vz vx vy vz".split()  # noqa: SIM905


@dataclass
class Asked:
    bag: Path
    settings: list[str]
    drones: list[str]
    start: float
    end: float
    explain: float | None
    view: bool
    table: Path | None
    scans: str | None
    poses: str | None


@dataclass
class Spell:
    """A run of one drone's steps that differ."""

    first: Replayed
    end: float
    largest: float = 0.0


@dataclass
class Tally:
    steps: int = 0
    differing: int = 0
    span: tuple[float, float] = math.inf, -math.inf
    spells: list[Spell] = field(default_factory=list)
    _open: dict[int, Spell] = field(default_factory=dict)

    def add(self, step: Replayed) -> None:
        self.steps += 1
        self.span = min(self.span[0], step.time), max(self.span[1], step.time)
        if step.differs:
            self.differing += 1
            spell = self._open.get(step.drone)
            if not spell or step.time - spell.end > SPELL_GAP:
                self._open[step.drone] = spell = Spell(step, step.time)
                self.spells.append(spell)
            gap = math.dist(step.recorded.lead_velocity, step.step.setpoint.lead_velocity)
            spell.end, spell.largest = step.time, max(spell.largest, gap)


def run_replay(asked: Asked) -> bool:
    """Whether every command was identical; in shadow, whether it ran."""
    bag = BagReader(asked.bag)
    source = _open(bag, asked)
    source.scenario = scenario = changed(source.scenario, asked.settings)
    require_setpoints(scenario, "a bag records only")
    names = [drone.name for drone in scenario.drones]
    if unknown := [name for name in asked.drones if name not in names]:
        raise InputError(f"--drone: the bag has no {unknown[0]}; use one of {', '.join(names)}")
    drones = {names.index(name) for name in asked.drones or names}
    if asked.explain is not None:
        if len(drones) > 1:
            raise InputError(f"--explain takes one drone; add, say, --drone {names[0]}")
        asked.start = asked.explain - scenario.vehicle.dt / 2
    if asked.view:
        with needs_extra("view", "--view"):
            from oeclbf_ros.view import scrubber
        film = scrubber.Film(scenario)
    for note in source.notes():
        print(f"note: {note}")

    tally, began = Tally(), 0.0
    with _table(asked.table) as table:
        for step in source.steps(drones):
            began = began or time.perf_counter()
            if step.time > asked.end + 1:  # another process's steps may lie a little later
                break
            if not asked.start - 1e-6 <= step.time <= asked.end + 1e-6:
                continue
            if asked.explain is not None:
                explain(step, names)
                return isinstance(source, Shadow) or not step.differs
            tally.add(step)
            if asked.view:
                film.add(step)
            if table:
                velocities = *step.recorded.lead_velocity, *step.step.setpoint.lead_velocity
                mode = step.step.report.mode.name.lower()
                table.writerow(
                    [f"{step.time:.3f}", names[step.drone], mode, int(step.differs), *velocities]
                )
    took = time.perf_counter() - began
    troubles = [f"{trouble}; all that comes before that was read" for trouble in bag.troubles()]
    troubles += [
        f"{names[k]}: steps are missing before {t:.2f} s, so it ends there"
        for k, t in source.lost.items()
    ]
    if not tally.steps:
        cause = troubles or ["it has no steps at that time; t = 0 is the start of the flight"]
        raise InputError(f"{bag.path}: nothing to replay: {'; '.join(cause)}")
    for trouble in troubles:
        print(f"note: {trouble}")
    first, last = tally.span
    print(
        f"{scenario.name}: {tally.steps} steps of {len(drones)} drones, from {first:.2f} s to "
        f"{last:.2f} s, replayed in {took:.2f} s ({(last - first) / took:.0f} x real time)"
    )
    _print_verdict(tally, names, isinstance(source, Shadow))
    if asked.view:
        scrubber.scrub(scenario, film)
    return isinstance(source, Shadow) or not (tally.differing or source.lost)


def _open(bag: BagReader, asked: Asked) -> Replay | Shadow:
    names_topics = asked.scans or asked.poses
    if Replay.is_possible(bag) and not names_topics and (scenario := bag.scenario()):
        return Replay(bag, scenario)
    return Shadow(bag, asked.scans, asked.poses)


def _print_verdict(tally: Tally, names: list[str], shadow: bool) -> None:
    if not tally.spells:
        print("The filter would not have stepped in." if shadow else "Every command is identical.")
        return
    spells = sorted(tally.spells, key=lambda spell: spell.first.time)
    first = spells[0].first
    if shadow:
        print(f"The filter would have stepped in at {tally.differing} steps:")
    else:
        print(
            f"{tally.differing} commands differ. "
            f"The first is {names[first.drone]}'s, at {first.time:.2f} s:"
        )
        for name, then, now in zip(
            first.recorded._fields, first.recorded, first.step.setpoint, strict=True
        ):
            if then != now:
                print(f"  {name}: recorded {triple(then, 9)}, now {triple(now, 9)}")
    for spell in spells[:MOST_SPELLS]:
        step = spell.first
        print(
            f"{step.time:8.2f} to {spell.end:6.2f} s  {names[step.drone]}  by up to "
            f"{spell.largest:.2f} m/s  ({named(reason(step.step.report), names)})"
        )
    if len(spells) > MOST_SPELLS:
        print(f"... and {len(spells) - MOST_SPELLS} more; --csv writes every step")


@contextlib.contextmanager
def _table(path: Path | None) -> Iterator[Any]:
    if path is None:
        yield None
        return
    with new_file(path, "--csv") as file:
        (writer := csv.writer(file)).writerow(COLUMNS)
        yield writer
