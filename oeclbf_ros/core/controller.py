"""The whole OE-CLBF controller: guidance to a goal, under the safety filter."""

from oeclbf_ros.choices import Part
from oeclbf_ros.core.broadcast import COURSE, FIXED, STANCE, TIME
from oeclbf_ros.core.guidance.navigator import Navigator
from oeclbf_ros.core.interface import Mode, Observation, Step, Triple, Velocity
from oeclbf_ros.core.motion import as_vec
from oeclbf_ros.core.perception.attention import Attention
from oeclbf_ros.core.rehearsal import rehearse
from oeclbf_ros.core.safety.filter import SafetyFilter
from oeclbf_ros.core.vectors import ZERO, Vec
from oeclbf_ros.settings import Settings


class Controller:
    """One drone's controller. The rules of `SafetyFilter` apply."""

    def __init__(
        self,
        settings: Settings,
        drone_id: int = 0,
        without: frozenset[Part] = frozenset(),
        attention: Attention | None = None,
    ) -> None:
        self.filter = SafetyFilter(settings, drone_id, without, attention)
        self.senses = self.filter.senses
        self._explores = Part.EXPLORATION not in without
        self._gives_way = Part.RIGHT_OF_WAY not in without
        self._navigator: Navigator | None = None
        rehearse(Controller, lambda plain: Controller(plain, attention=self.filter.attention))

    def step(self, observation: Observation, goal: Triple | None) -> Step:
        """Fly towards the goal, or at a `Velocity`; or hold if there is neither."""
        safety, senses = self.filter, self.senses
        if isinstance(goal, Velocity) and observation.engaged:
            self._navigator = None
            return safety.step(observation, goal)
        place = None if goal is None else as_vec(goal, "goal")
        if observation.time < senses.own[TIME]:
            self._navigator = None
        safety.observe(observation)
        if place is None or not observation.engaged:
            self._navigator = None
            senses.own[COURSE : COURSE + 3], senses.own[STANCE] = ZERO, FIXED
            return safety.act(observation.time, ZERO, Mode.HOLD)
        if senses.halt:
            return safety.act(observation.time, ZERO, senses.halt)
        if self._navigator is None or not self._navigator.retarget(place):
            self._navigator = Navigator(
                safety.envelope, senses.own, place, self._explores, self._gives_way
            )
        wish = self._navigator.wish(safety.mapper.memory, senses.neighbours.table)
        return self.act(observation.time, wish, self._navigator.mode)

    def act(self, time: float, wish: Vec, mode: Mode) -> Step:
        """On the guidance's wish."""
        return self.filter.act(time, wish, mode)
