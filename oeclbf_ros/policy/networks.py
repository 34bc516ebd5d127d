"""The policy's networks, in PyTorch. All are tanh throughout, with a linear head."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn

import oeclbf_ros.sim.crazyflie as cf
from oeclbf_ros.choices import Encoder
from oeclbf_ros.policy.observation import EACH, NEIGHBOURS, NO_LIMIT, OWN, ROTATION, SIZE, VELOCITY

HOVER = 2 * cf.MASS * cf.GRAVITY / 4 / cf.MAX_THRUST - 1
# A goal counts as at most this far off on each axis, since a long run-up ends in a dive.
REACH = 1.0  # m
# Inputs are centred on level flight and scaled, and outputs are thrust, roll, pitch and yaw. Both
# are linear maps, which the first and last layers absorb, so the network stays the published one.
SCALES = np.r_[
    [1.0, 1.0, 1.6], [0.6] * 3, [2.0] * 9, [0.3] * 3, ([2.5] * 3 + [0.6] * 3) * NEIGHBOURS
]
CENTRE = np.r_[[0.0] * ROTATION, np.eye(3).ravel(), [0.0] * (SIZE - ROTATION - 9)]
MIXER = np.c_[np.ones(4), cf.MOTOR_SIGNS] * (0.5, 0.25, 0.25, 0.4)
# Each buffer's value by default, and in the plain network
_BUFFERS = {
    "reach": (REACH, NO_LIMIT),
    "ceiling": (1.0, NO_LIMIT),
    "scales": (SCALES, np.ones(SIZE)),
    "centre": (CENTRE, np.zeros(SIZE)),
    "mixer": (MIXER, np.eye(4)),
    "trim": (np.full(4, HOVER), np.zeros(4)),
}


def _layers(*widths: int) -> nn.Sequential:
    pairs = itertools.pairwise(widths)
    return nn.Sequential(*(part for pair in pairs for part in (nn.Linear(*pair), nn.Tanh())))


class MeanEmbedding(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = _layers(EACH, width, width)

    def forward(self, own: Tensor, others: Tensor) -> Tensor:
        embedded: Tensor = self.embed(others.flatten(0, 1))  # so that ONNX keeps the weights' names
        return embedded.reshape(-1, NEIGHBOURS, embedded.shape[-1]).mean(-2)


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed, self.value = _layers(OWN + EACH, width, width), _layers(width, width, width)
        self.score = nn.Sequential(*_layers(2 * width, width, width), nn.Linear(width, 1))

    def forward(self, own: Tensor, others: Tensor) -> Tensor:
        embedded = self.embed(torch.cat([own[:, None].expand(-1, NEIGHBOURS, -1), others], -1))
        mean = embedded.mean(-2, keepdim=True).expand_as(embedded)
        weights: Tensor = self.score(torch.cat([embedded, mean], -1)).softmax(-2)
        return (weights * self.value(embedded)).sum(-2)


class Network(nn.Module):
    """As a critic it has one output. `plain` is the published network, with none of our aids."""

    reach: Tensor
    ceiling: Tensor
    scales: Tensor
    centre: Tensor
    mixer: Tensor
    trim: Tensor

    def __init__(self, encoder: Encoder, own: int, others: int, outputs: int, plain: bool) -> None:
        super().__init__()
        kinds = {Encoder.MEAN: MeanEmbedding, Encoder.ATTENTION: Attention}
        self.own = _layers(OWN, own, own)
        self.others = kinds[encoder](others) if encoder in kinds else None
        self.head = nn.Linear(own + others if self.others else own, outputs)
        for name, values in _BUFFERS.items():
            self.register_buffer(name, torch.tensor(values[plain], dtype=torch.float32))
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                gain = 0.05 if layer is self.head and not plain else 1.0
                nn.init.xavier_uniform_(layer.weight, gain)
                nn.init.zeros_(layer.bias)
        if self.others is not None and not plain:
            # Without biases the encoder is odd, and far drones would push as hard as near ones.
            for bias in list(self.others.get_submodule("embed").parameters())[1::2]:
                nn.init.normal_(bias)

    def outputs(self, seen: Tensor) -> Tensor:
        offset = seen[:, :VELOCITY].clamp(-self.reach, self.reach)
        scaled = (torch.cat([offset, seen[:, VELOCITY:]], -1) - self.centre) * self.scales
        own, parts = scaled[:, :OWN], []
        if self.others is not None:
            parts.append(self.others(own, scaled[:, OWN:].reshape(-1, NEIGHBOURS, EACH)))
        outputs: Tensor = self.head(torch.cat([self.own(own), *parts], -1))
        return outputs

    def motors(self, outputs: Tensor) -> Tensor:
        """At the limit, attitude comes before height, as in the firmware."""
        motors = nn.functional.linear(outputs, self.mixer, self.trim)
        return motors - (motors.amax(-1, keepdim=True) - self.ceiling).relu()

    def forward(self, observations: Tensor) -> Tensor:
        return self.motors(self.outputs(observations)).clamp(-1, 1)
