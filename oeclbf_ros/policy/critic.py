"""The default critic. It never flies, so it may be given what the policy has to work out."""

import torch
from torch import Tensor, nn

from oeclbf_ros.policy.observation import EACH, OFFSET, OWN, RATES, ROTATION, VELOCITY

WIDTH = 64
NEAREST = 3  # drones that it looks at
LOOK_AHEAD = 0.5  # s
FEATURES = OWN + 2 + 2 * NEAREST


class Critic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(FEATURES, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(),
            nn.Linear(WIDTH, 1),
        )  # fmt: skip

    def outputs(self, seen: Tensor) -> Tensor:
        values: Tensor = self.layers(_features(seen))
        return values


def _features(seen: Tensor) -> Tensor:
    """Its state, its distance and speed from the goal, and how near others are and will pass.

    Each is scaled to about one.
    """
    offset, velocity = seen[:, OFFSET:VELOCITY], seen[:, VELOCITY:ROTATION]
    turned = seen[:, ROTATION:RATES] - torch.eye(3, device=seen.device).flatten()
    distance = offset.norm(dim=-1, keepdim=True)
    receding = (offset * velocity).sum(-1, keepdim=True) / (distance + 0.2)
    apart, closing = seen[:, OWN : OWN + NEAREST * EACH].reshape(-1, NEAREST, 2, 3).unbind(2)
    when = (-(apart * closing).sum(-1) / (closing.square().sum(-1) + 0.01)).clamp(0, LOOK_AHEAD)
    gap, miss = apart.norm(dim=-1), (apart + when[..., None] * closing).norm(dim=-1)
    own = offset / 2, velocity / 2, 2 * turned, seen[:, RATES:OWN] / 4, distance / 2, receding
    return torch.cat([*own, 2 * (-6 * gap).exp(), 2 * (-8 * miss).exp()], -1)
