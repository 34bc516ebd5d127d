"""The firmware's commander and supervisor, as far as they decide whether the motors run.

After crazyflie-firmware 2026.08: commander.c, crtp_commander_high_level.c, planner.c, supervisor.c
and supervisor_state_machine.c.
"""

import math

from oeclbf_ros.core.interface import Setpoint
from oeclbf_ros.core.vectors import ZERO, Vec, plus
from oeclbf_ros.sim.vehicles import Vehicles

LEVEL_OUT, SHUT_DOWN = 0.5, 2.0  # s without a setpoint
STILL_FLYING = 2.0  # s for which the firmware counts as flying after its last thrust
DISARMS = 3.0  # s after landing
IN_THE_AIR = 0.03  # m


class Firmware:
    """One drone's. It must be armed before each flight, as the Brushless must."""

    def __init__(self) -> None:
        self.armed = self.locked = self.crashed = self.flying = self.levelled = False
        self.bias = ZERO  # its estimate less its true position
        self.longest_fall = 0.0  # s in the air with the motors off
        self._now, self._estimate = 0.0, ZERO
        self._streamed: Setpoint | None = None
        self._streaming = False  # a stream outranks the planner until it is released
        self._plan: tuple[float, float, Vec, float] | None = None  # began, duration, from, to
        self._fed_at, self._thrust_at = 0.0, -math.inf

    @property
    def info(self) -> int:
        """The log variable `supervisor.info`."""
        sound = not (self.locked or self.crashed)
        bits = [sound and not self.armed, self.armed, False, sound and self.armed]
        bits += [sound and self.flying, False, self.locked, self.crashed]
        return sum(bit << k for k, bit in enumerate(bits))

    def stream(self, setpoint: Setpoint | None) -> None:
        """None is zero thrust. Either erases the planner's plan."""
        self._streamed, self._streaming, self._plan, self._fed_at = setpoint, True, None, self._now

    def release(self) -> None:
        self._streaming = False

    def land(self, height: float, duration: float) -> None:
        self._plan = self._plan or (self._now, duration, self._estimate, height)

    def arm(self, on: bool = True) -> None:
        self.armed = on

    def command(self, now: float, position: Vec, yaw: float, upright: float) -> Setpoint | None:
        """What the onboard controller tracks, in the true frame. None is motors off."""
        self._now, self._estimate = now, plus(position, self.bias)
        if not self._streaming:
            self._fed_at = now  # the planner feeds the watchdog, with zero thrust when idle
        setpoint = self._streamed if self._streaming else self._planned(yaw)
        silence, thrusting = now - self._fed_at, now - self._thrust_at < STILL_FLYING
        self.levelled = self.flying and silence > LEVEL_OUT
        self.locked |= self.flying and silence > SHUT_DOWN
        self.crashed |= self.flying and upright < -0.2
        if self.flying and not thrusting and not self.levelled:
            self.flying = False
        if STILL_FLYING + DISARMS < now - self._thrust_at < math.inf:
            self.armed, self._thrust_at = False, -math.inf
        if setpoint is None or not self.armed or self.locked or self.crashed:
            if position[2] > IN_THE_AIR and self.flying:
                self.longest_fall = max(self.longest_fall, now - self._thrust_at)
            return None
        self.flying, self._thrust_at = True, now
        return setpoint._replace(position=plus(setpoint.position, self.bias, -1.0))

    def _planned(self, yaw: float) -> Setpoint | None:
        if self._plan is None:
            return None
        began, duration, (x, y, top), bottom = self._plan
        if (s := (self._now - began) / duration) >= 1:
            self._plan = None
            return None
        drop = bottom - top
        place = (x, y, top + drop * s**4 * (35 - 84 * s + 70 * s**2 - 20 * s**3))
        velocity = (0.0, 0.0, drop / duration * 140 * s**3 * (1 - s) ** 3)
        return Setpoint(self._now, place, velocity, ZERO, yaw, 0.0, place, velocity)


def step_swarm(vehicles: Vehicles, boards: list[Firmware], now: float, duration: float) -> None:
    states = vehicles.positions.tolist(), vehicles.yaws.tolist(), vehicles.uprightness.tolist()
    commands = [
        board.command(now, tuple(position), yaw, upright)
        for board, position, yaw, upright in zip(boards, *states, strict=True)
    ]
    vehicles.step(commands, duration, [k for k, board in enumerate(boards) if board.levelled])
