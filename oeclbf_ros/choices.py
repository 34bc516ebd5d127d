"""The names that users choose between. The command line imports this, so it stays light."""

import enum

NETWORKED = "--networked"  # lets a simulated flight's process reach other computers


class MethodName(str, enum.Enum):
    OECLBF = "oeclbf"
    PAPER = "paper"
    BVC = "bvc"
    LEARNED = "learned"
    LEARNED_SAFE = "learned-safe"

    @property
    def drives_motors(self) -> bool:
        return self in (MethodName.LEARNED, MethodName.LEARNED_SAFE)


class Encoder(str, enum.Enum):
    """How the learned policy sums up its neighbours."""

    MEAN = "mean"
    ATTENTION = "attention"
    BLIND = "blind"


class Command(str, enum.Enum):
    """The supervisor's services, for one drone or all."""

    TAKEOFF = "takeoff"
    HOLD = "hold"
    LAND = "land"
    EMERGENCY = "emergency"


class Server(str, enum.Enum):
    """Crazyswarm2's servers."""

    CPP = "cpp"
    CFLIB = "cflib"
    SIM = "sim"


class Part(str, enum.Enum):
    """What an ablation can leave out. A drone without exact rows or memory is not safe."""

    SVM = "svm"
    SHARED_SCANS = "shared-scans"
    EXACT_ROWS = "exact-rows"
    MEMORY = "memory"
    EXPLORATION = "exploration"
    RIGHT_OF_WAY = "right-of-way"
