"""Stable-Baselines3's PPO (Schulman et al., 2017), on our networks and whole arrays of drones."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from oeclbf_ros.core.vectors import Array
from oeclbf_ros.policy.critic import Critic
from oeclbf_ros.policy.environment import Environment, episodes
from oeclbf_ros.policy.networks import Network
from oeclbf_ros.policy.observation import SIZE
from oeclbf_ros.policy.recipe import Recipe

POOL = 1024  # episodes
LAMBDA = 0.96
LAST_RATE = 0.02  # share of the first
UNBOUNDED = 1e6  # the library wants finite spaces; the motors saturate by themselves


class Learner:
    def __init__(self, recipe: Recipe, done: int = 0) -> None:
        """`done` counts the samples of an earlier run, so that this one draws other episodes."""
        self.recipe, self.done, seed = recipe, done, (recipe.seed + done) % 2**32
        torch.manual_seed(seed)
        networks, pool = _Networks(recipe), episodes(POOL, recipe.seed)
        self.actor = networks.actor
        self.environment = Environment(recipe.worlds, pool, seed, recipe.caution)
        self.environment.stagger()
        self._swarms = _Swarms(self.environment, self.actor)

        class Policy(ActorCriticPolicy):
            def _build_mlp_extractor(self) -> None:
                self.mlp_extractor: Any = networks

        self._ppo = PPO(
            Policy,
            self._swarms,
            learning_rate=self._rate,
            n_steps=recipe.rollout,
            batch_size=recipe.batch,
            n_epochs=recipe.epochs,
            gamma=recipe.discount,
            gae_lambda=LAMBDA,
            vf_coef=1.0,
            max_grad_norm=recipe.gradient_norm,
            rollout_buffer_class=_Rollouts,
            policy_kwargs={
                "ortho_init": False,
                "log_std_init": math.log(recipe.noise),
                "optimizer_kwargs": {"eps": 1e-6, "fused": True},
            },
            seed=seed,
        )
        self._ppo.set_logger(Logger(None, []))
        self.policy: Any = self._ppo.policy  # all that is learnt, with its `optimizer`
        for head in ("action_net", "value_net"):  # our networks have their own
            setattr(self.policy, head, nn.Identity())

    def _rate(self, _: float) -> float:
        left = max(1 - self.done / self.recipe.samples, LAST_RATE)
        return self.recipe.rate * (1.0 if self.recipe.plain else left)

    def improve(self) -> float:
        """One rollout and its updates. Returns the mean reward a step."""
        samples, self._swarms.earned = self.recipe.rollout * self._swarms.num_envs, 0.0
        self._ppo.learn(samples, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        self.done += samples
        return self._swarms.earned / samples


class _Networks(nn.Module):
    latent_dim_pi, latent_dim_vf = 4, 1

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        shape = recipe.encoder, recipe.own_width, recipe.neighbour_width
        self.actor = Network(*shape, 4, recipe.plain)
        self.critic = Network(*shape, 1, True) if recipe.plain else Critic()
        self.forward_actor, self.forward_critic = self.actor.outputs, self.critic.outputs

    def forward(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(seen), self.forward_critic(seen)


class _Swarms(VecEnv):
    """Each drone as one of the library's environments. Its actions are the actor's outputs."""

    def __init__(self, environment: Environment, actor: Network) -> None:
        self._environment, self._actor, self.earned = environment, actor, 0.0
        spaces = (Box(-UNBOUNDED, UNBOUNDED, (size,)) for size in (SIZE, 4))
        super().__init__(len(environment.rewards), *spaces)

    def reset(self) -> Array:
        return self._environment.observations.copy()

    def step_async(self, actions: Array) -> None:
        outputs = torch.as_tensor(actions, device=self._actor.trim.device)
        self._environment.step(self._actor.motors(outputs).cpu().numpy())

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        rewards, restarted = self._environment.rewards, self._environment.restarted
        self.earned += float(rewards.sum())
        return self.reset(), rewards.copy(), restarted.copy(), [{}] * self.num_envs

    def _nothing(self, *_: Any, **__: Any) -> Any:
        return [None]

    close = get_attr = set_attr = env_method = env_is_wrapped = _nothing


class _Rollouts(RolloutBuffer):
    def compute_returns_and_advantage(self, last_values: Tensor, dones: Array) -> None:
        """At a restart the last value stands for the next.

        So falling is no escape from costs, and a new goal, which no action caused, adds no noise.
        """
        self.rewards += self.gamma * self.values * np.vstack([self.episode_starts[1:], dones])
        super().compute_returns_and_advantage(last_values, dones)
