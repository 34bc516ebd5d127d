import hashlib
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from conftest import fly, oeclbf, scenario_of

from oeclbf_ros.choices import Encoder, MethodName
from oeclbf_ros.policy import environment, training
from oeclbf_ros.policy.environment import COLLISIONS, DRONES, FALLS, Environment, episodes
from oeclbf_ros.policy.evaluation import evaluate
from oeclbf_ros.policy.model import Policy
from oeclbf_ros.policy.networks import HOVER, Network
from oeclbf_ros.policy.observation import OWN, SIZE
from oeclbf_ros.policy.ppo import Learner
from oeclbf_ros.policy.recipe import PUBLISHED, Recipe
from oeclbf_ros.resources import POLICIES, policy_model
from oeclbf_ros.scenario.generators import generate
from oeclbf_ros.sim import crazyflie as cf

HOVERING = np.full((DRONES, 4), HOVER, np.float32)
HARNESS = """
#include <stdio.h>
void oeclbf_policy(const float in[54], float out[4]);
int main(void) {
  float in[54], out[4];
  while (fread(in, sizeof in, 1, stdin)) {
    oeclbf_policy(in, out);
    fwrite(out, sizeof out, 1, stdout);
  }
  return 0;
}
"""


def still_world(places):
    """One world whose drones hover level at these places, on the static goal (0, 0, 5)."""
    world = Environment(1, episodes(1, 0), 0)
    world.worlds.states[0] = cf.at_rest(np.array(places))
    world.worlds.builds[0] = (cf.MASS, cf.MOTOR_LAG)
    return world


def test_the_observation_is_the_published_one():
    places = [(0.3 * k**1.5, 1.0, 4.0) for k in range(DRONES)]
    world = still_world(places)
    world.step(HOVERING)
    seen = world.observations[0]
    assert seen[:OWN] == pytest.approx([0, 1, -1, 0, 0, 0, *np.eye(3).ravel(), 0, 0, 0], abs=0.12)
    assert seen[OWN::6] == pytest.approx([x for x, _, _ in places[1:7]], abs=0.03)


def test_the_reward_is_the_published_one_and_a_collision_costs_once():
    world = still_world([(1.0, 0, 5), (1.05, 0, 5), *((0, k + 0.5, 5) for k in range(6))])
    thrust, nearness = 0.05 * (HOVER + 1), 10 * (1 - 0.05 / 0.184)
    for collision in (5, 0):
        world.step(HOVERING)
        assert world.rewards[0] == pytest.approx(
            -0.01 * (1 + thrust + nearness) - collision, abs=1e-4
        )
        assert world.rewards[2] == pytest.approx(-0.01 * (0.5 + thrust), abs=1e-4)
    assert world.worlds.totals[0, COLLISIONS] == 1


def test_drones_differ_fall_without_thrust_and_repeat_with_their_seed():
    worlds = [Environment(4, episodes(4, 1), seed) for seed in (0, 0, 1)]
    masses = worlds[0].worlds.builds[..., 0].copy()
    assert environment.MASSES[0] <= masses.min() < masses.max() - 0.003 < environment.MASSES[1]
    for _ in range(130):
        for world in worlds:
            world.step(np.full((4 * DRONES, 4), -1))
    assert (worlds[0].worlds.totals[:, FALLS] == DRONES).all()
    assert np.array_equal(worlds[0].observations, worlds[1].observations)
    assert not np.array_equal(worlds[0].observations, worlds[2].observations)


@pytest.mark.parametrize(
    ("encoder", "widths", "size"),
    [
        (Encoder.MEAN, (16, 8), 804),
        (Encoder.ATTENTION, (256, 256), 473_861),
        (Encoder.BLIND, (16, 8), 644),
    ],
)
def test_networks_have_their_sizes_and_ignore_the_order_of_neighbours(encoder, widths, size):
    network, seen = Network(encoder, *widths, 4, True), torch.randn(5, SIZE)
    assert sum(parameter.numel() for parameter in network.parameters()) == size
    rolled = torch.cat([seen[:, :OWN], seen[:, OWN:].roll(12, 1)], 1)
    assert torch.allclose(network.outputs(seen), network.outputs(rolled), atol=1e-5)


def test_a_far_goal_counts_as_near_and_full_thrust_leaves_room_for_the_attitude():
    network, seen = Network(Encoder.MEAN, 16, 8, 4, False), torch.zeros(2, SIZE)
    seen[:, 0] = torch.tensor([2.0, 50.0])
    assert torch.allclose(*network(seen))
    hovering, climbing = network.motors(torch.tensor([[0.0, 0.5, 0, 0], [9.0, 0.5, 0, 0]]))
    assert torch.allclose(climbing, hovering - hovering.max() + 1, atol=1e-6)


def test_ppo_learns_to_stay_in_the_air():
    torch.set_num_threads(1)
    learner, falls = Learner(Recipe(samples=8_000_000)), []
    for until in (500_000, 3_500_000, 4_000_000):
        learner.environment.worlds.totals[:] = 0
        while learner.done < until:
            learner.improve()
        falls.append(learner.environment.worlds.totals[:, FALLS].sum())
    assert falls[2] < falls[0] / 20


def test_an_interrupted_training_resumes_from_its_checkpoint(tmp_path, monkeypatch):
    words = ("train", "policy", "--millions", 0.3, "--jobs", 1, "--out", tmp_path)
    improve = Learner.improve

    def interrupted(learner):
        if learner.done > 100_000:
            raise KeyboardInterrupt
        return improve(learner)

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "improve", interrupted)
        assert "to go on, run it again" in oeclbf(*words).output
    before = (tmp_path / "curves.csv").read_text()
    assert "with other inputs, options" in oeclbf(*words, "--seed", 1).output
    assert oeclbf(*words).exit_code == 0
    assert (tmp_path / "curves.csv").read_text().startswith(before)
    network, seen = Network(Encoder.MEAN, 16, 8, 4, False), torch.randn(3, SIZE)
    saved = torch.load(tmp_path / training.CHECKPOINT)["weights"]
    network.load_state_dict(
        {k.partition(".actor.")[2]: v for k, v in saved.items() if ".actor." in k}
    )
    assert Policy(str(tmp_path / training.MODEL))(seen.numpy()) == pytest.approx(
        network(seen).detach().numpy(), abs=1e-5
    )
    assert "would be overwritten" in oeclbf(*words).output


def test_the_published_settings_train():
    learner = Learner(PUBLISHED._replace(worlds=2))
    before = learner.actor.head.weight.clone()
    assert learner.improve() < 0
    assert learner.done == 2 * DRONES * 128
    assert 0 < (learner.actor.head.weight - before).abs().max() <= 2 * 1.01e-4  # Adam's steps


@pytest.mark.parametrize("name", POLICIES)
def test_each_shipped_policy_is_that_of_its_card_and_flies_all_four_tasks(name):
    model = policy_model(name)
    assert hashlib.sha256(model.read_bytes()).hexdigest() in model.with_suffix(".md").read_text()
    result = evaluate(Policy(name), 12, 5)
    assert (result["falls"], result["distance"] < 0.55) == (0, True)


def test_learned_flies_a_mission_in_the_simulator():
    scenario = generate("formations-8", 1)[0].model_copy(
        update={"method": MethodName.LEARNED, "duration": 19}
    )
    assert np.mean([stage["to_slot"] for stage in fly(scenario)[1].stages()]) < 0.42


@pytest.mark.parametrize("name", POLICIES)
def test_learned_takes_off_for_a_far_goal(name):
    keys = {"method": "learned", "policy_model": name, "duration": 8}
    path = np.array(fly(scenario_of([((0, 0, 0), (6, 3, 1))], **keys))[1].samples)[:, 0]
    assert path[-1] == pytest.approx([6, 3, 1], abs=0.6)
    assert np.abs(path[:, 0] / 2 - path[:, 1]).max() < 0.7


def test_learned_keeps_off_the_floor_on_a_long_leg():
    scenario = generate("swap", 1)[0].model_copy(
        update={"method": MethodName.LEARNED, "duration": 5}
    )
    assert np.array(fly(scenario)[1].samples)[..., 2].min() > 0.1


@pytest.mark.parametrize("suite", ["forest", "swap"])
def test_learned_safe_is_safe_and_arrives(suite):
    scenario = generate(suite, 1)[0].model_copy(update={"method": MethodName.LEARNED_SAFE})
    assert fly(scenario)[0].success.all()


@pytest.mark.parametrize("method", ["learned", "learned-safe"])
@pytest.mark.parametrize("words", [["fly"], ["fly", "--backend", "cflib"], ["sim", "--record"]])
def test_what_takes_setpoints_refuses_the_learned_methods(tmp_path, method, words):
    done = oeclbf(
        words[0],
        "rehearsal" if len(words) > 2 else "swap",
        *words[1:],
        "--method",
        method,
        "--out",
        tmp_path / "a",
    )
    assert (done.exit_code, "commands motor thrusts" in done.output) == (2, True)
    assert not (tmp_path / "a").exists()


def test_a_wrong_model_is_named(tmp_path):
    drones = [{"name": "a", "start": [0, 0, 1], "goal": [1, 0, 1]}]
    for model, words in (
        ("none.onnx", "there is no file"),
        (str(policy_model(None).with_name("attention.onnx")), "is no policy model"),
    ):
        (tmp_path / "a.json").write_text(
            json.dumps({"method": "learned", "policy_model": model, "drones": drones})
        )
        assert words in oeclbf("sim", tmp_path / "a.json", "--out", tmp_path / "a").output
    assert (
        "only a policy with --encoder mean"
        in oeclbf("export", "attention", "--out", tmp_path / "a.c").output
    )


@pytest.mark.parametrize("width", ["1.5", "-16", "16x8x4", "0x8", "2000"])
def test_a_bad_width_is_named(tmp_path, width):
    done = oeclbf("train", "policy", f"--width={width}", "--out", tmp_path / "a")
    assert (done.exit_code, "write one like 16x8" in done.output) == (2, True)


def test_the_flight_path_never_imports_the_policy():
    program = """import sys, oeclbf_ros.cli.sim, oeclbf_ros.cli.flights, oeclbf_ros.bags.replay
print([name for name in sys.modules if name.startswith(("oeclbf_ros.policy", "torch"))])"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
@pytest.mark.parametrize("model", ["onboard", "published.onnx"])
def test_the_c_file_compiles_alone_and_matches_onnx(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    published = Network(Encoder.MEAN, 32, 16, 4, plain=True)
    for parameter in published.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    training._export(published, tmp_path / "published.onnx")
    assert oeclbf("export", model, "--out", "policy.c").exit_code == 0
    assert oeclbf("export", model, "--out", "policy.c").exit_code == 2
    (tmp_path / "main.c").write_text(HARNESS)
    strict = ["-std=c89", "-pedantic", "-Wall", "-Wextra", "-Wdouble-promotion", "-Werror", "-O2"]
    subprocess.run(
        ["gcc", *strict, "-ffreestanding", "-fno-stack-protector", "-c", "policy.c"],
        cwd=tmp_path,
        check=True,
    )
    assert not subprocess.check_output(["nm", "--undefined-only", "policy.o"], cwd=tmp_path)
    subprocess.run(["gcc", "main.c", "policy.o", "-o", "policy"], cwd=tmp_path, check=True)

    policy, world, seen = Policy(model), Environment(8, episodes(8, 3), 3), []
    for _ in range(300):
        seen.append(world.observations.copy())
        world.step(policy(world.observations))
    seen = np.vstack(
        [*seen, np.random.default_rng(0).normal(0, 3, (5000, SIZE)).astype(np.float32)]
    )
    motors = subprocess.check_output([tmp_path / "policy"], input=seen.tobytes())
    assert np.abs(np.frombuffer(motors, np.float32).reshape(-1, 4) - policy(seen)).max() < 1e-5
