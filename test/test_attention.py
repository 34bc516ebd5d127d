import hashlib
import re

import numpy as np
import onnx
import pytest
import torch
from conftest import DATA, all_settle, box, scenario_of

from oeclbf_ros import Controller, InputError, Settings, Simulation
from oeclbf_ros.choices import Part
from oeclbf_ros.core.perception.attention import FEATURES, MOST_CHOSEN, OnnxAttention
from oeclbf_ros.core.perception.memory import cell_of, room_at
from oeclbf_ros.parallel import Workers
from oeclbf_ros.resources import shipped
from oeclbf_ros.scenario.generators import generate
from oeclbf_ros.training.attention import train_attention
from oeclbf_ros.training.network import GraphAttention

MODELS = shipped("models")


def assert_onnx_matches_network(folder):
    network, attention = GraphAttention(), OnnxAttention(str(folder / "attention.onnx"))
    network.load_state_dict(
        {k: torch.from_numpy(v) for k, v in np.load(folder / "attention.npz").items()}
    )
    for count in (1, 2, 7, 100):
        nodes = (
            np.random.default_rng(count).uniform(-1, 1, (count + 1, FEATURES)).astype(np.float32)
        )
        weights, chosen = attention.attend(nodes, list(range(count)))
        expected = network(torch.from_numpy(nodes)).detach().numpy()
        assert list(weights.values()) == pytest.approx(expected, abs=1e-5)
        assert chosen[0] == expected.argmax()
        assert len(chosen) <= MOST_CHOSEN
    digest = hashlib.sha256((folder / "attention.onnx").read_bytes()).hexdigest()
    assert digest in (folder / "attention.md").read_text()


def test_the_shipped_model_is_the_trained_network_of_its_card():
    assert_onnx_matches_network(MODELS)


def test_training_learns_and_gives_a_model_that_flies(tmp_path, capsys):
    train_attention(tmp_path, flights=10, epochs=8, seed=0, workers=Workers(1))
    losses = [
        float(line.split()[-1])
        for line in capsys.readouterr().out.splitlines()
        if "held out" in line
    ]
    assert losses[-1] < losses[0]
    card = (tmp_path / "attention.md").read_text()
    network, chance = (
        float(re.search(rf"{way} \| (\S+)", card)[1]) for way in ("This network", "Chance")
    )
    assert network > chance + 0.1
    assert_onnx_matches_network(tmp_path)
    flights = [((-2, 0), (2, 0)), ((2, 0), (-2, 0))]
    assert all_settle(scenario_of(flights, attention_model=str(tmp_path / "attention.onnx")))


def test_a_model_of_the_first_format_still_flies():
    model = str(DATA / "attention_v1.onnx")
    assert all_settle(generate("forest", 1)[0].model_copy(update={"attention_model": model}))


def test_a_missing_or_wrong_model_is_an_error_at_start_up(tmp_path):
    (tmp_path / "text.onnx").write_text("not a model")
    other = onnx.load(MODELS / "attention.onnx")
    onnx.helper.set_model_props(other, {"format": "something else"})
    onnx.save(other, tmp_path / "other.onnx")
    for name in ("missing.onnx", "text.onnx", "other.onnx"):
        with pytest.raises(InputError, match=f"attention_model: .*{name}.*oeclbf train attention"):
            Controller(Settings(attention_model=str(tmp_path / name)))


@pytest.mark.parametrize("shares", [True, False])
def test_a_neighbours_scan_shows_what_is_round_the_corner(shares):
    obstacles = [box(1, -1, 1.2, 1), {"circle": [2, 0], "radius": 0.2}]
    scenario = scenario_of([((0, 0), (0, 0)), ((3, 0), (3, 0))], obstacles=obstacles)
    without = frozenset() if shares else frozenset({Part.SHARED_SCANS})
    controllers = [Controller(scenario.settings(), k, without) for k in range(2)]
    simulation = Simulation(scenario, controllers)
    while simulation.time < 1:
        simulation.step()
    e, memory = controllers[0].filter.envelope, controllers[0].filter.mapper.memory
    assert (room_at(e, memory, *cell_of(e, memory, 2.2, 0.0)) < e.cell) == shares
