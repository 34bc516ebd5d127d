"""Running the controllers again on what a bag's journal says that they were given."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from pydantic import ValidationError

from oeclbf_ros.bags import provenance
from oeclbf_ros.bags.channels import JOURNAL
from oeclbf_ros.bags.journal import Entry, read_page
from oeclbf_ros.bags.reader import BagReader
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.interface import Observation, Setpoint, Step
from oeclbf_ros.core.perception.senses import Sensing
from oeclbf_ros.errors import InputError
from oeclbf_ros.methods import make_controller
from oeclbf_ros.scenario.files import explain, parse_yaml
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.settings import SECTIONS, Settings


class Replayed(NamedTuple):
    """One step. `controller` has just made it, and moves on with the next."""

    drone: int
    time: float  # s into the flight; negative before and during take-off
    observation: Observation
    recorded: Setpoint  # in shadow, the motion that was flown
    step: Step
    controller: Sensing
    differs: bool


def changed(scenario: Scenario, assignments: Iterable[str]) -> Scenario:
    """With other settings, each written as key=value."""
    tree: dict[str, Any] = scenario.settings().model_dump(exclude_none=True)
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        section, _, field = key.rpartition(".")
        known = section in SECTIONS if section else key in Settings.model_fields
        if not (equals and known) or key in SECTIONS:
            keys = (f"{name}.KEY" if name in SECTIONS else name for name in Settings.model_fields)
            raise InputError(f"--set {assignment}: write KEY=VALUE, with one of {', '.join(keys)}")
        branch = tree.setdefault(section, {}) if section else tree
        branch[field] = parse_yaml(value, f"--set {key}")
    try:
        settings = Settings.model_validate(tree)
        derive(settings)
    except ValidationError as error:
        raise InputError(f"--set {explain(error.errors()[0])}") from None
    return scenario.model_copy(update=dict(settings))


class Replay:
    """After a difference, a controller goes on from the recorded command, as its drone did."""

    def __init__(self, bag: BagReader, scenario: Scenario) -> None:
        self.scenario, self._bag = scenario, bag
        self.lost: dict[int, float] = {}  # by drone, the time from which steps are missing
        self.zero = 0.0  # the time of the first step in flight, or else of the last
        for entry in self._entries():
            self.zero = entry.observation.time
            if entry.order is not None:
                break

    @staticmethod
    def is_possible(bag: BagReader) -> bool:
        return "controller_sha256" in bag.about

    def notes(self) -> list[str]:
        then, now = self._bag.about, provenance.software(self.scenario)
        return [
            f"{key} differs, so commands may too: "
            f"recorded {then.get(key, '?')[:12]}, here {value[:12]}"
            for key, value in now.items()
            if then.get(key) != value
        ]

    def _entries(self) -> Iterator[Entry]:
        bag = self._bag
        for page in bag.messages(lambda topic, _: topic.endswith(f"/{JOURNAL.name}")):
            try:
                yield from read_page(page.raw)
            except (ValueError, IndexError) as error:
                raise InputError(f"{bag.path}: {error}; replay it with a later version") from None

    def steps(self, drones: Collection[int]) -> Iterator[Replayed]:
        settings = self.scenario.settings()
        controllers = {k: make_controller(settings, k) for k in drones}
        counts = dict.fromkeys(drones, 0)
        for drone, serial, observation, order, recorded in self._entries():
            if drone not in controllers:
                continue
            time = observation.time - self.zero
            if serial != counts[drone]:
                self.lost[drone] = time
                del controllers[drone]
                continue
            counts[drone] += 1
            controller = controllers[drone]
            step = controller.step(observation, order)
            differs = step.setpoint != recorded
            yield Replayed(drone, time, observation, recorded, step, controller, differs)
            if differs:
                controller.senses.reference.resume(recorded)
