"""What any Crazyflie's radio link can carry."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np

from oeclbf_ros.core.interface import Setpoint
from oeclbf_ros.errors import InputError
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.settings import CRAZYFLIE_PERIOD, Bounds

BUDGET = 500  # packets a second, both ways together: half of what Bitcraze plans with
LARGEST = 32.0  # in a full-state packet, which holds 16-bit thousandths
FARTHEST = 30.0  # m: a setpoint may run a little ahead of the drone


class RadioBudget:
    def __init__(self, links: Mapping[str, tuple[str, float]]) -> None:
        """For each drone's name, its URI and the log packets that it sends a second."""
        self._load: dict[str, float] = defaultdict(float)
        self._radios = {}
        for name, (uri, logged) in links.items():
            if uri.startswith("radio://"):
                self._radios[name] = radio = "/".join(uri.split("/")[:3])
                self._load[radio] += logged + 1 / CRAZYFLIE_PERIOD

    def notes(self) -> Iterator[str]:
        for radio, load in self._load.items():
            yield f"{radio}: {load:.0f} of {BUDGET} packets a second"

    def problems(self, name: str) -> Iterator[str]:
        if (radio := self._radios.get(name)) and self._load[radio] > BUDGET:
            yield (
                f"{radio} would carry {self._load[radio]:.0f} packets a second, over its budget of "
                f"{BUDGET}; move drones to another Crazyradio and channel, or log less"
            )


def fits_packet(setpoint: Setpoint) -> bool:
    """Past that, cflib raises, and Crazyswarm2's cpp server wraps the number round."""
    parts = setpoint.position, setpoint.velocity, setpoint.acceleration
    return max(abs(x) for part in parts for x in part) < LARGEST


def for_crazyflies(scenario: Scenario) -> Scenario:
    """Fenced in to where setpoints reach. Raises InputError if real drones could not fly it."""
    if scenario.vehicle.model != "crazyflie":
        raise InputError("vehicle.model: this backend flies Crazyflies; set it to crazyflie")
    for k, drone in enumerate(scenario.drones):
        if max(map(abs, chain(drone.start, drone.goal, *drone.waypoints))) > FARTHEST:
            raise InputError(
                f"drones[{k}]: the radio's setpoints reach {FARTHEST:g} m from the origin; "
                "move its start, waypoints and goal inside that"
            )
    fence = scenario.bounds or Bounds(min=(-FARTHEST, -FARTHEST, 0), max=(FARTHEST,) * 3)
    low, high = np.clip([fence.min, fence.max], -FARTHEST, FARTHEST).tolist()
    return scenario.model_copy(update={"bounds": Bounds(min=low, max=high)})
