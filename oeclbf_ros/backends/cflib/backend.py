"""`backend:=cflib`."""

import threading
from collections.abc import Iterator

import cflib.crtp

from oeclbf_ros.backends.cflib.link import LOG_PACKETS, Link
from oeclbf_ros.backends.radio import RadioBudget, for_crazyflies
from oeclbf_ros.core.interface import Setpoint
from oeclbf_ros.errors import InputError
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.supervision.backend import Backend, Options, Telemetry


class CflibBackend(Backend):
    def __init__(self, scenario: Scenario, options: Options, node: object = None) -> None:
        super().__init__(scenario, options, node)
        if not cflib.crtp.CLASSES:
            cflib.crtp.init_drivers()
        self._budget = RadioBudget({d.name: (d.uri or "", LOG_PACKETS) for d in scenario.drones})
        self._links = [Link(scenario, drone, self.now) for drone in scenario.drones]

    @classmethod
    def adapt(cls, scenario: Scenario, options: Options) -> Scenario:
        scenario = for_crazyflies(scenario)
        uris = [drone.uri for drone in scenario.drones]
        for k, uri in enumerate(uris):
            if not uri or uris.index(uri) != k:
                raise InputError(
                    f"drones[{k}].uri: cflib needs each drone's own address; add one such as "
                    f"uri: radio://0/80/2M/E7E7E7E7{k + 1:02X}"
                )
        return scenario

    def read(self, drone: int) -> Telemetry:
        return self._links[drone].telemetry

    def arm(self, drone: int) -> None:
        self._links[drone].arm()

    def stream(self, drone: int, setpoint: Setpoint) -> None:
        self._links[drone].stream(setpoint)

    def land(self, drone: int, height: float, duration: float) -> None:
        self._links[drone].land(height, duration)

    def stop(self, drone: int) -> None:
        self._links[drone].stop()

    def problems(self, drone: int) -> Iterator[str]:
        yield from self._budget.problems(self.scenario.drones[drone].name)
        if problem := self._links[drone].problem:
            yield problem

    def notes(self) -> Iterator[str]:
        yield from self._budget.notes()
        for drone, link in zip(self.scenario.drones, self._links, strict=True):
            if link.decks:
                yield f"{drone.name}: decks {', '.join(link.decks)}"

    def close(self) -> None:
        closers = [threading.Thread(target=link.close, daemon=True) for link in self._links]
        for closer in closers:
            closer.start()
        for closer in closers:
            closer.join(15)
