"""Every fault that the supervisor knows. docs/hardware.md lists them for users."""

import enum


class Fault(enum.Enum):
    """Any of these refuses take-off. In flight the drone brakes and holds; it goes on if the fault
    clears within `patience` seconds, and lands otherwise."""

    LINK_SILENT = 1.0, "nothing is heard from it; switch it on, and check its address and radio"
    POSITION_LOST = 0.5, "no fresh position; check its positioning and the logging of its state"
    POSITION_JUMP = 0.0, "its position jumped; check its positioning, then start again"
    SCAN_STALE = 2.0, "no fresh, usable scan; check the sensor, its topic and its time stamps"
    SCAN_FROZEN = 2.0, "its scan stays the same while it moves; restart the sensor"
    LOW_BATTERY = 0.0, "its battery is low; change it"
    CONTROLLER_SILENT = 2.0, "no valid setpoint from its controller; see that node's diagnostics"
    FENCE_BREACH = 0.0, "it is outside the fence or heading out; move it, or widen bounds"
    IMPOSTOR = 2.0, "another program publishes this flight's topics; stop the bag that is playing"
    TUMBLE = 0.0, "it has tumbled; set it upright and reboot it"
    LOCKED = 0.0, "its firmware has locked the motors; reboot required"
    NOT_ARMED = 0.0, "it would not arm; set it level, and read its console"
    NO_CLIMB = 0.0, "it did not climb to its start; check its propellers and load, then restart"
    EMERGENCY_STOP = 0.0, "it was stopped; reboot required"

    def __init__(self, patience: float, advice: str) -> None:
        self.patience, self.advice = patience, advice

    def __str__(self) -> str:
        return f"{self.name.lower()}: {self.advice}"


FATAL = frozenset({Fault.TUMBLE, Fault.LOCKED, Fault.EMERGENCY_STOP})  # the motors are off
