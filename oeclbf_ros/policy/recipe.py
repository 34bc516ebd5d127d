"""The settings of a training: ours, and the published ones."""

from typing import NamedTuple

from oeclbf_ros.choices import Encoder
from oeclbf_ros.policy.environment import Caution


class Recipe(NamedTuple):
    encoder: Encoder = Encoder.MEAN
    own_width: int = 16
    neighbour_width: int = 8
    samples: int = 40_000_000
    seed: int = 0
    plain: bool = False  # see `Network`; also a constant rate, and a critic like the actor
    worlds: int = 128
    rollout: int = 64  # steps
    batch: int = 4096
    epochs: int = 1
    rate: float = 4e-3
    discount: float = 0.99
    gradient_norm: float = 1.0
    noise: float = 0.4  # the outputs' first standard deviation
    caution: Caution = Caution(reach=0.32, nearness=13.0, collision=10.0, toppling=20.0, upset=2.5)


PUBLISHED = Recipe(
    Encoder.ATTENTION, 256, 256, 10**9, plain=True, worlds=16, rollout=128, batch=1024, rate=1e-4,
    gradient_norm=5.0, noise=1.0, caution=Caution(),
)  # fmt: skip
