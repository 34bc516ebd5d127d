"""The Crazyflie's end of CRTP, its radio protocol: enough for cflib to connect, log and fly."""

import math
import struct
import zlib
from collections.abc import Iterator, Mapping

from oeclbf_ros.core.interface import Setpoint
from oeclbf_ros.core.rotations import Quaternion, from_quaternion, heading
from oeclbf_ros.sim.firmware import Firmware

PARAMETER, COMMANDER, MEMORY, LOG, GENERIC, PLANNER, SUPERVISOR = 2, 3, 4, 5, 7, 8, 9
PLATFORM, LINK = 13, 15
PROTOCOL = 12
LOG_TYPES = {"B": 1, "H": 2, "I": 3, "h": 5, "f": 7, "e": 8}
PARAMETER_TYPES = {"B": 8, "f": 6}
VARIABLES = {
    **{f"stateEstimateZ.{part}": "h" for part in ("x", "y", "z", "vx", "vy", "vz")},
    "stateEstimateZ.quat": "I",
    **{f"range.{side}": "H" for side in ("back", "right", "front", "left")},
    **{f"kalman.varP{axis}": "f" for axis in "XYZ"},
    **{"pm.state": "B", "pm.vbatMV": "H", "supervisor.info": "H", "radio.rssi": "B"},
    # Those that Crazyswarm2's cflib server asks for
    **{f"stateEstimate.{axis}": "f" for axis in "xyz"},
    **{f"stabilizer.{angle}": "f" for angle in ("roll", "pitch", "yaw")},
    **{f"kalman.stateP{axis}": "f" for axis in "XYZ"},
    **{f"gyro.{axis}": "f" for axis in "xyz"},
}
PARAMETERS = {
    **dict.fromkeys(("stabilizer.estimator", "stabilizer.controller", "colAv.enable"), "B"),
    **{f"kalman.initial{part}": "f" for part in ("X", "Y", "Z", "Yaw")},
    **dict.fromkeys(("kalman.resetEstimation", "deck.bcMultiranger", "deck.bcFlow2"), "B"),
}


class Crtp:
    def __init__(self, board: Firmware) -> None:
        self._board = board
        self.parameters: dict[str, float] = dict.fromkeys(PARAMETERS, 0)
        self.parameters |= {"deck.bcMultiranger": 1, "deck.bcFlow2": 1, "stabilizer.controller": 1}
        self._blocks: dict[int, list[tuple[str, str]]] = {}  # names, and how to pack them
        self._started: dict[int, tuple[float, float]] = {}  # period, and when it is next due

    def answer(self, packet: bytes) -> bytes | None:
        """A malformed packet gets no answer."""
        try:
            reply = self._handle(packet[0] >> 4, packet[0] & 3, packet[1:])
        except (IndexError, KeyError, ValueError, struct.error):
            return None
        return None if reply is None else packet[:1] + reply

    def _handle(self, port: int, channel: int, data: bytes) -> bytes | None:
        if port == LINK:
            return b"Bitcraze Crazyflie" if channel == 1 else data
        if (port, channel, data) == (PLATFORM, 1, b"\0"):
            return bytes([0, PROTOCOL])
        if (port, channel, data) == (MEMORY, 0, b"\1"):
            return b"\1\0"
        if port == LOG:
            return self._log(data) if channel else _table(data, VARIABLES, LOG_TYPES)
        if port == PARAMETER and channel == 0:
            return _table(data, PARAMETERS, PARAMETER_TYPES)
        if port == PARAMETER and channel in (1, 2):
            name, kind = list(PARAMETERS.items())[int.from_bytes(data[:2], "little")]
            if channel == 1:
                return data[:2] + b"\0" + struct.pack(f"<{kind}", self.parameters[name])
            (self.parameters[name],) = struct.unpack(f"<{kind}", data[2:])
            return data
        if (port, channel, data[0]) == (PARAMETER, 3, 0):  # by name, as Crazyswarm2 writes them
            group, short, rest = data[1:].split(b"\0", 2)
            name = f"{group.decode()}.{short.decode()}"
            (self.parameters[name],) = struct.unpack(f"<{PARAMETERS[name]}", rest[1:])
            return data[: -len(rest)] + b"\0"
        self._command(port, channel, data)
        return None

    def _command(self, port: int, channel: int, data: bytes) -> None:
        board, kind = self._board, (port, channel, data[0])
        if kind == (GENERIC, 0, 6):
            values = struct.unpack("<9hI3h", data[1:])
            x, y, z, vx, vy, vz, ax, ay, az = (value / 1000 for value in values[:9])
            yaw = heading(from_quaternion(_decompress(values[9])))
            place, speed = (x, y, z), (vx, vy, vz)
            board.stream(
                Setpoint(0, place, speed, (ax, ay, az), yaw, values[12] / 1000, place, speed)
            )
        elif kind == (GENERIC, 0, 0) or (port == COMMANDER and data[12:] == b"\0\0"):
            board.stream(None)
        elif kind == (GENERIC, 1, 0):
            board.release()
        elif kind == (PLANNER, 0, 8):
            _, _, height, _, _, duration = struct.unpack("<BBff?f", data)
            board.land(height, max(duration, 0.01))
        elif kind == (SUPERVISOR, 1, 1):
            board.arm(bool(data[1]))
        elif kind == (SUPERVISOR, 1, 3):
            board.locked = True

    def _log(self, data: bytes) -> bytes:
        command, block = data[0], data[1] if len(data) > 1 else 0
        if command == 5:
            self._blocks, self._started = {}, {}
        elif command in (6, 7):
            kinds = {code: kind for kind, code in LOG_TYPES.items()}
            whole = data[2 : len(data) - (len(data) - 2) % 3]  # cflib may leave a byte over
            entries = struct.iter_unpack("<BH", whole)
            names = [(list(VARIABLES)[index], kinds[code & 15]) for code, index in entries]
            self._blocks[block] = self._blocks[block] + names if command == 7 else names
        elif command == 3 and block in self._blocks:
            self._started[block] = data[2] / 100, 0.0
        elif command in (2, 4):
            self._started.pop(block, None)
        return bytes([command, block, 0])

    def logs(self, now: float, values: Mapping[str, float]) -> Iterator[bytes]:
        """The log packets that are due."""
        for block, (period, due) in self._started.items():
            if now >= due:
                self._started[block] = period, now + period - 1e-3
                names = self._blocks[block]
                stamp = (round(now * 1000) % 2**24).to_bytes(3, "little")
                layout = "<" + "".join(kind for _, kind in names)
                body = struct.pack(layout, *(values[name] for name, _ in names))
                yield bytes([LOG << 4 | 2, block]) + stamp + body


def _table(request: bytes, table: Mapping[str, str], codes: Mapping[str, int]) -> bytes:
    if request[0] == 3:  # cflib caches a table by this checksum
        return struct.pack("<BHI", 3, len(table), zlib.crc32(repr(table).encode()))
    name, kind = list(table.items())[int.from_bytes(request[1:3], "little")]
    return request[:3] + bytes([codes[kind]]) + name.replace(".", "\0").encode() + b"\0"


def compress(quaternion: Quaternion) -> int:
    """The index of the largest part, then each other part as a sign and nine bits."""
    packed = largest = max(range(4), key=lambda k: abs(quaternion[k]))
    for k, part in enumerate(quaternion):
        if k != largest:
            negative = part * quaternion[largest] < 0
            packed = packed << 10 | negative << 9 | round(511 * math.sqrt(2) * abs(part))
    return packed


def _decompress(packed: int) -> list[float]:
    fields = (packed >> shift & 1023 for shift in (20, 10, 0))
    parts = [(field & 511) / 511 / math.sqrt(2) * (-1 if field >> 9 else 1) for field in fields]
    parts.insert(packed >> 30, math.sqrt(1 - sum(part * part for part in parts)))
    return parts
