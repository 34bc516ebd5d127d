import csv
import math
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import DATA, ROOT, oeclbf
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.rosbag2 import StoragePlugin, Writer

from oeclbf_ros import BagReader, Replay
from oeclbf_ros.bags import channels, messages
from oeclbf_ros.bags.writer import FILE, Bag


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay") / "run"
    assert oeclbf("sim", "walker", "--record", "--out", folder).exit_code == 0
    return folder


def test_a_simulated_flight_replays_identically_from_its_folder_bag_or_file(flight, tmp_path):
    for source in (flight, flight / "bag", shutil.copy(flight / "bag" / FILE, tmp_path)):
        done = oeclbf("replay", source)
        assert (done.exit_code, done.output.splitlines()[1:]) == (
            0,
            ["Every command is identical."],
        )


def test_replay_needs_no_ros(flight):
    program = "import sys; sys.modules['rclpy'] = None; import oeclbf_ros.__main__"
    subprocess.run([sys.executable, "-c", program, "replay", flight], check=True)


@pytest.mark.parametrize("method", ["bvc", "paper"])
def test_the_baselines_replay_too(tmp_path, method):
    oeclbf("sim", DATA / "pair.yaml", "--record", "--method", method, "--out", tmp_path / "a")
    assert oeclbf("replay", tmp_path / "a").exit_code == 0


def test_another_setting_shows_its_first_difference_for_one_drone_and_range(flight, tmp_path):
    words = "--set", "vehicle.max_speed=0.8", "--drone", "cf2", "--from", 0.1, "--to", 2
    done = oeclbf("replay", flight, *words, "--csv", tmp_path / "a.csv")
    assert done.exit_code == 1
    assert re.search(r"The first is cf2's, at 0\.\d\d s", done.output)
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert ({row["drone"] for row in rows}, rows[0]["t"], rows[-1]["t"]) == (
        {"cf2"},
        "0.100",
        "2.000",
    )
    # From the recorded 1.2 m/s, each step of the slower drone would have braked.
    assert abs(float(rows[40]["vx"])) < abs(float(rows[40]["recorded_vx"])) - 0.03
    assert oeclbf("replay", flight, "--csv", tmp_path / "a.csv").exit_code == 2


def test_a_step_is_explained_by_its_rows(flight):
    bag = BagReader(flight)
    step = next(s for s in Replay(bag, bag.scenario()).steps([0]) if "svm" in s.step.report.binding)
    printed = oeclbf("replay", flight, "--drone", "cf1", "--explain", step.time).output
    assert set(re.findall(r"(\w+) +yes", printed)) == set(step.step.report.binding)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "vehicle.radios=1"], "did you mean radius"),
        (["--set", "vehicle.radius=big"], "should be a number"),
        (["--set", "seed=1"], "write KEY=VALUE"),
        (["--drone", "cf9"], "use one of cf1, cf2"),
        (["--from", "900"], "no steps at that time"),
        (["--explain", "1"], "--drone cf1"),
    ],
)
def test_bad_options_are_named(flight, words, message):
    done = oeclbf("replay", flight, *words)
    assert (done.exit_code, message in done.output) == (2, True), done.output


def rewritten(flight, folder, keep=lambda k: True, **about):
    source = BagReader(flight)
    bag = Bag(folder, source.about | about)
    for k, page in enumerate(source.messages(lambda topic, _: topic.endswith("journal"))):
        if keep(k):
            bag.write(channels.JOURNAL.under("/sim"), k + 1, page.raw)
    bag.close()
    return folder


def test_another_version_or_model_and_lost_steps_are_named(flight, tmp_path):
    done = oeclbf(
        "replay", rewritten(flight, tmp_path / "a", oeclbf_ros="0.0.7", attention_sha256="f00")
    )
    assert "oeclbf_ros differs, so commands may too: recorded 0.0.7" in done.output
    assert "attention_sha256 differs" in done.output
    done = oeclbf("replay", rewritten(flight, tmp_path / "b", lambda k: k != 50))
    assert (done.exit_code, "cf1: steps are missing before 1.02 s" in done.output) == (1, True)


@settings(max_examples=25)
@given(st.floats(0, 0.999), st.booleans())
def test_a_cut_or_damaged_bag_gives_what_can_be_read_or_the_cause(
    flight, tmp_path_factory, share, cut
):
    whole, file = (flight / "bag" / FILE).read_bytes(), tmp_path_factory.mktemp("cut") / FILE
    at = int(share**3 * 0.9 * len(whole))
    file.write_bytes(whole[:at] + (b"" if cut else b"\xff" * 64 + whole[at + 64 :]))
    done = oeclbf("replay", file, "--drone", "cf1")
    assert done.exit_code in (0, 2), done.output
    assert not cut or re.search("is (empty|cut short|damaged)", done.output)
    assert at < len(whole) / 3 or "identical" in done.output


def test_what_is_no_bag_is_named(tmp_path):
    assert "no such bag" in oeclbf("replay", tmp_path / "nothing").output
    assert "no .mcap or .db3 file" in oeclbf("replay", tmp_path).output
    (tmp_path / "a.db3").write_text("not SQLite")
    assert "a.db3 is damaged" in oeclbf("replay", tmp_path).output


@pytest.mark.parametrize("bag", sorted(DATA.glob("bag_*")), ids=lambda path: path.name)
def test_each_released_versions_bag_opens_and_runs(bag):
    done = oeclbf("replay", bag)
    assert done.exit_code in (0, 1), done.output
    assert int(re.search(r"(\d+) steps of 2 drones", done.output)[1]) > 200


def foreign_bag(folder, storage, poses, scans="/cf231/scan"):
    """A drone flies at 0.8 m/s to within 5 cm of a wall at x = 3."""
    types, angles = messages.STORE.types, np.arange(180) * math.tau / 180 - math.pi
    with Writer(folder, version=8, storage_plugin=storage) as bag:
        kind = "tf2_msgs/msg/TFMessage" if poses == "/tf" else channels.GOAL.kind
        pose_out = bag.add_connection(poses, kind, typestore=messages.STORE)
        scan_out = bag.add_connection(scans, channels.SCAN.kind, typestore=messages.STORE)
        for k in range(185):
            now, x = 1.7e9 + 0.02 * k, 0.016 * k
            raw = messages.encode_goal(now, (x, 0.0, 1.0))
            stamped = messages.decode(raw, channels.GOAL.kind)
            if poses == "/tf":
                shift = types["geometry_msgs/msg/Vector3"](x, 0.0, 1.0)
                transform = types["geometry_msgs/msg/Transform"](shift, stamped.pose.orientation)
                stamped_kind = types["geometry_msgs/msg/TransformStamped"]
                raw = messages.encode(kind, [stamped_kind(stamped.header, "cf231", transform)])
            bag.write(pose_out, round(now * 1e9), raw)
            if k % 5 == 0:
                ranges = np.float32((3 - x) / np.cos(angles).clip(1e-6))
                ranges[ranges > 4] = math.inf
                fields = -math.pi, math.pi, math.tau / 180, 0.0, 0.1, 0.01, 4.0, ranges, ranges[:0]
                bag.write(
                    scan_out,
                    round(now * 1e9),
                    messages.encode(channels.SCAN.kind, stamped.header, *fields),
                )
    return folder


@pytest.mark.parametrize("storage", list(StoragePlugin))
@pytest.mark.parametrize("poses", ["/cf231/pose", "/tf"])
def test_the_filter_shadows_another_programs_bag(tmp_path, storage, poses):
    done = oeclbf("replay", foreign_bag(tmp_path / "bag", storage, poses))
    assert done.exit_code == 0, done.output
    (began,) = re.findall(r"([\d.]+) to .* cf231 ", done.output)
    assert 2.7 < float(began) < 3.3  # half a metre or so from the wall


def test_a_bag_without_the_needed_topics_lists_what_it_has(tmp_path):
    bag = foreign_bag(tmp_path / "bag", StoragePlugin.MCAP, "/mocap/cf231", "/cf231/laser")
    done = oeclbf("replay", bag)
    assert (done.exit_code, "no usable LaserScan" in done.output) == (2, True)
    assert "It has /cf231/laser, /mocap/cf231" in done.output
    assert "no pose" in oeclbf("replay", bag, "--scans", "/{name}/laser").output
    assert (
        oeclbf("replay", bag, "--scans", "/{name}/laser", "--poses", "mocap/{name}").exit_code == 0
    )


def test_the_replay_example_runs():
    example = ROOT / "examples" / "replay.py"
    printed = subprocess.check_output([sys.executable, example, DATA / "bag_0.2.0"], text=True)
    assert "was held back by other drones" in printed
