"""Proximal policy optimisation (Schulman et al., 2017), on whole arrays of drones."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from oeclbf_ros.choices import Encoder
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.policy.environment import DRONES, Caution, Environment, episodes
from oeclbf_ros.policy.networks import Network
from oeclbf_ros.policy.observation import SIZE

POOL = 1024  # episodes
CLIP, LAMBDA = 0.2, 0.96


class Recipe(NamedTuple):
    encoder: Encoder = Encoder.MEAN
    own_width: int = 16
    neighbour_width: int = 8
    samples: int = 80_000_000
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
    caution: Caution = Caution(0.3, 12.0, 8.0)


PUBLISHED = Recipe(
    Encoder.ATTENTION, 256, 256, 10**9, plain=True, worlds=16, rollout=128, batch=1024, rate=1e-4,
    gradient_norm=5.0, noise=1.0, caution=Caution(),
)  # fmt: skip


class Learner(nn.Module):
    def __init__(self, recipe: Recipe, done: int = 0) -> None:
        """`done` counts the samples of an earlier run, so that this one draws other episodes."""
        super().__init__()
        torch.manual_seed(recipe.seed + done)
        self.recipe, self.done, widths = recipe, done, (recipe.own_width, recipe.neighbour_width)
        self.actor = Network(recipe.encoder, *widths, 4, recipe.plain)
        self.critic = Network(recipe.encoder, *widths, 1, True) if recipe.plain else _Critic()
        self.log_noise = nn.Parameter(torch.full((4,), math.log(recipe.noise)))
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.to(self.device)
        self.optimiser = torch.optim.Adam(self.parameters(), recipe.rate, eps=1e-6, fused=True)
        self.environment = Environment(
            recipe.worlds, episodes(POOL, recipe.seed), recipe.seed + done, recipe.caution
        )
        clocks = self.environment.worlds.clocks  # the worlds begin at all times of their episodes
        clocks[:, 1] = np.random.default_rng(done).integers(1200, size=len(clocks))

    def improve(self) -> float:
        """One rollout and its updates. Returns the mean reward a step."""
        recipe = self.recipe
        if not recipe.plain:
            self.optimiser.param_groups[0]["lr"] = recipe.rate * max(
                1 - self.done / recipe.samples, 0.02
            )
        batch, reward = self._roll_out()
        for _ in range(recipe.epochs):
            for chosen in torch.randperm(len(batch[0]), device=self.device).split(recipe.batch):
                self.optimiser.zero_grad()
                self._loss(*(column.index_select(0, chosen) for column in batch)).backward()
                for part in (self.actor, self.critic):
                    nn.utils.clip_grad_norm_(part.parameters(), recipe.gradient_norm, foreach=True)
                self.optimiser.step()
        self.done += len(batch[0])
        return reward

    @torch.no_grad()
    def _roll_out(self) -> tuple[list[Tensor], float]:
        env, steps, count = self.environment, self.recipe.rollout, self.recipe.worlds * DRONES
        seen = torch.empty(steps + 1, count, SIZE, device=self.device)
        draws = torch.randn(steps, count, 4, device=self.device)
        actions = draws * self.log_noise.exp()
        rewards, restarted = np.empty((steps, count), np.float32), np.empty((steps, count), bool)
        for k in range(steps):
            seen[k] = torch.from_numpy(env.observations)
            actions[k] += self.actor.outputs(seen[k])
            env.step(self.actor.motors(actions[k]).cpu().numpy())
            rewards[k], restarted[k] = env.rewards, env.restarted
        seen[steps] = torch.from_numpy(env.observations)
        parts = seen.flatten(0, 1).split(self.recipe.batch)
        values = (
            torch.cat([self.critic.outputs(part) for part in parts])
            .reshape(-1, count)
            .cpu()
            .numpy()
        )
        gains = _advantages(rewards, values, restarted, self.recipe.discount)
        targets = torch.from_numpy(gains + values[:-1]).to(self.device)
        scaled = torch.from_numpy((gains - gains.mean()) / (gains.std() + 1e-8)).to(self.device)
        logs = -(draws.square() / 2 + self.log_noise).sum(-1)
        batch = [column.flatten(0, 1) for column in (seen[:-1], actions, logs, scaled, targets)]
        return batch, float(rewards.mean())

    def _loss(
        self, seen: Tensor, actions: Tensor, logs: Tensor, gains: Tensor, targets: Tensor
    ) -> Tensor:
        draws = (actions - self.actor.outputs(seen)) / self.log_noise.exp()
        ratio = (-(draws.square() / 2 + self.log_noise).sum(-1) - logs).exp()
        surrogate = torch.minimum(ratio * gains, ratio.clamp(1 - CLIP, 1 + CLIP) * gains)
        return nn.functional.mse_loss(self.critic.outputs(seen)[:, 0], targets) - surrogate.mean()


class _Critic(nn.Module):
    """It never flies, so it is given the distance to the goal and the nearest drones' misses."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(26, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
        )

    def outputs(self, seen: Tensor) -> Tensor:
        with torch.no_grad():
            offset, velocity = seen[:, :3], seen[:, 3:6]
            near = seen[:, 18:36].reshape(-1, 3, 2, 3)
            apart, closing = near[:, :, 0], near[:, :, 1]
            distance = offset.norm(dim=-1, keepdim=True)
            soon = (-(apart * closing).sum(-1) / (closing.square().sum(-1) + 0.01)).clamp(0, 0.5)
            miss = (apart + soon[..., None] * closing).norm(dim=-1)
            level = torch.eye(3, device=seen.device).flatten()
            features = torch.cat([
                offset / 2, velocity / 2, 2 * (seen[:, 6:15] - level), seen[:, 15:18] / 4,
                distance / 2,
                (offset * velocity).sum(-1, keepdim=True) / (distance + 0.2),
                2 * (-6 * apart.norm(dim=-1)).exp(), 2 * (-8 * miss).exp(),
            ], -1)  # fmt: skip
        values: Tensor = self.layers(features)
        return values


def _advantages(rewards: Array, values: Array, restarted: Array, discount: float) -> Array:
    """Generalised advantages. At a restart the last value stands for the next.

    So falling is no escape from costs, and a new goal, which no action caused, adds no noise.
    """
    errors = rewards + discount * np.where(restarted, values[:-1], values[1:]) - values[:-1]
    for k in range(len(errors) - 2, -1, -1):
        errors[k] += discount * LAMBDA * errors[k + 1] * ~restarted[k]
    return errors
