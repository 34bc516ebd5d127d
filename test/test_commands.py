import csv
import json
import re
import subprocess
import sys

import pytest
from conftest import ROOT, oeclbf

DRONE = "drones: [{name: cf1, start: [0, 0, 1], goal: [2, 0, 1]}]\n"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_sim_writes_its_files_and_never_overwrites_them(tmp_path):
    done = oeclbf("sim", "swap", "--out", "[bold] run")
    folder = tmp_path / "[bold] run"
    assert done.exit_code == 0, done.output
    assert "8 of 8 at their goals, 0 unsafe" in done.output
    assert "[bold] run/flight.png" in done.output
    assert (folder / "flight.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((folder / "summary.json").read_text())["passed"]
    assert len((folder / "scenario.json").read_text().splitlines()) == 1
    trajectory = (folder / "trajectory.csv").read_text()
    rows = list(csv.reader(trajectory.splitlines()))
    assert rows[:2] == [
        ["t", "drone", "x", "y", "z"],
        ["0.000000", "cf1", "3.500000", "0.000000", "1.000000"],
    ]
    assert rows[9][:2] == ["0.020000", "cf1"]

    refused = oeclbf("sim", "cup", "--out", folder)
    assert refused.exit_code == 2
    assert "would be overwritten" in refused.output
    assert (folder / "trajectory.csv").read_text() == trajectory

    assert oeclbf("sim", folder / "scenario.json", "--out", "again").exit_code == 0
    assert (tmp_path / "again" / "trajectory.csv").read_text() == trajectory


@pytest.mark.parametrize("command", ["sim", "fly", "check"])
@pytest.mark.parametrize("fault", ["lidar: {beems: 4}", "attention_model: nowhere.onnx"])
def test_bad_input_exits_with_2_and_writes_nothing(tmp_path, command, fault):
    (tmp_path / "a.yaml").write_text(DRONE + fault)
    done = oeclbf(command, "a.yaml")
    assert done.exit_code == 2
    assert done.output.startswith(f"error: a.yaml: {fault.split(':')[0]}")
    assert [path.name for path in tmp_path.iterdir()] == ["a.yaml"]


def test_a_goal_inside_an_obstacle_fails_the_check_and_the_flight(tmp_path):
    (tmp_path / "a.yaml").write_text(DRONE + "obstacles: [{circle: [2, 0], radius: 0.5}]")
    checked, flown = oeclbf("check", "a.yaml"), oeclbf("sim", "a.yaml")
    assert (checked.exit_code, flown.exit_code) == (1, 1)
    assert "drones[0].goal: in or too near an obstacle" in checked.output
    assert "not at goal: unreachable" in flown.output
    assert oeclbf("check", "corridor").exit_code == 0


def test_bench_sets_methods_side_by_side_whatever_the_jobs(tmp_path):
    methods = "--method", "oeclbf", "--method", "bvc"
    both = oeclbf("bench", "rects-8", "--flights", 2, *methods, "--out", "a")
    assert re.search(r"oeclbf +bvc", both.output), both.output
    assert re.search(r"settled +1\.000 \[0\.806, 1\.000\]", both.output)
    assert oeclbf("bench", "a/_suite.jsonl", "--jobs", 1, "--out", "b").exit_code == 0
    first, second = (tmp_path / folder / "rects-8-1/trajectory.csv" for folder in ("a/oeclbf", "b"))
    assert first.read_text() == second.read_text()


def test_the_documented_filter_example_stops_at_the_wall():
    source = (ROOT / "examples" / "safety_filter.py").read_text()
    assert source.split('"""\n\n')[1] in (ROOT / "docs" / "library.md").read_text()
    printed = subprocess.check_output([sys.executable, "-c", source], text=True)
    assert 1.5 < float(re.search(r"x = (\S+),", printed)[1]) < 1.8
    assert "obstacle" in printed


def test_imports_point_one_way():
    layers = ["core", "baselines", "scenario", "results", "sim", "supervision", "backends"]
    layers += ["bags", "view", "training", "policy", "ros", "cli"]
    for rank, layer in enumerate(layers):
        source = "".join(path.read_text() for path in (ROOT / "oeclbf_ros" / layer).rglob("*.py"))
        imported = set(re.findall(r"(?:from|import) oeclbf_ros\.(\w+)", source))
        assert imported.isdisjoint(layers[rank + 1 :]), layer
        assert layer == "ros" or not re.search(r"(from|import) (rclpy|\w+_msgs)", source), layer
        assert layer in ("training", "policy") or "import torch" not in source, layer
