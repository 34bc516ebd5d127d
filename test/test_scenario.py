import json

import pytest
from conftest import DATA
from hypothesis import given
from hypothesis import strategies as st

from oeclbf_ros import InputError, load_scenario
from oeclbf_ros.results.folder import as_line
from oeclbf_ros.scenario.reading import load_suite, named_scenarios, parse_scenario

DRONE = "drones: [{name: cf1, start: [0, 0, 1], goal: [2, 0, 1]}]\n"
TWO = """drones:
- {name: a, start: [0, 0, 1], goal: [2, 0, 1]}
- {name: %s, start: %s, goal: [3, 0, 1]}"""


def load(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "room.yaml").write_bytes(text.encode(encoding))
    return load_scenario(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            DRONE + "vehicle: {max_sped: 1}",
            r"vehicle.max_sped: unknown key; did you mean max_speed\?",
        ),
        (DRONE + "colour: red", "colour: unknown key; use one of .*obstacles"),
        (DRONE + "duration: .nan", "duration: .*number"),
        (DRONE + "duration: NaN", "duration: .*finite"),
        (DRONE + "duration: 1,5", "duration: it is 1,5, .*decimal point"),
        (DRONE + "duration: 5\nduration: 6", "line 3: duration: given twice"),
        (DRONE + "name: ../up", "name: .*cannot name a folder"),
        (DRONE + "version: 2", "version: it is 2"),
        (DRONE + "method: magic", "method: .*'oeclbf', 'paper', 'bvc'"),
        (DRONE + "vehicle: {max_accel: 20}", "vehicle: .*lower max_accel to 8"),
        (
            DRONE + "vehicle: {max_speed: 4}\nlidar: {range: 1}",
            r"vehicle.max_speed: .*lower it to 1\.\d+",
        ),
        (
            DRONE + "bounds: {min: [-1, -1, 0], max: [1, 1, 2]}",
            r"drones\[0\].goal: .*outside the fence; move",
        ),
        (DRONE + "bounds: {min: [9, 9, 9], max: [1, 1, 2]}", "bounds: make each coordinate"),
        (
            DRONE + "obstacles: [{circle: [0, 0.3], radius: 0.25}]",
            r"drones\[0\].start: .*obstacles\[0\]; move",
        ),
        (DRONE + "obstacles: [{circle: [5, 5]}]", r"obstacles\[0\].radius: missing"),
        (DRONE + "obstacles: [{square: 1}]", r"obstacles\[0\]: write \{polygon"),
        (
            DRONE + "obstacles: [{polygon: [[5,5],[6,6],[6,5],[5,6]]}]",
            r"obstacles\[0\].polygon: .*crosses itself",
        ),
        (DRONE.replace("0, 0, 1", "0, 0"), r"drones\[0\].start: a coordinate is missing"),
        (DRONE.replace("0, 0, 1", "0, 0, -1"), r"drones\[0\].start: .*under the floor"),
        (TWO % ("a", "[1, 1, 1]"), r"drones\[1\].name: .*own name"),
        (TWO % ("cf-2", "[1, 1, 1]"), r"drones\[1\].name: .*legal ROS name"),
        (TWO % ("b", "[0.1, 0, 1.4]"), r"drones\[1\].start: b is inside a or its downwash; move"),
        ("name: empty", "drones: missing"),
        ("", "expected keys such as"),
        ("drones:\n\t- name: cf1", "line 2, column 1"),
        ("a: " + "[" * 100_000, "nest"),
        ("a: " + "[" * 99 + "]" * 99, "nested deeper"),
        (
            "a0: &a0 [1]\n"
            + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k},' * 9}]\n" for k in range(12)),
            "larger than",
        ),
        ("a: !!python/object/apply:os.getpid []", "line 1"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_scenario_names_the_file_the_key_and_the_mend(tmp_path, text, message):
    with pytest.raises(InputError, match=r"room\.yaml: .*" + message):
        load(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + DRONE.replace("\n", "\r\n"),
        "---\n# a note\n" + DRONE + "obstacles:\nbounds: ~\n",
        DRONE.replace("[2, 0, 1]", "['2', 0e0, +1.]") + "duration: 060\nversion: 1",
        "drones: [{<<: {start: [0, 0, 1]}, name: cf1, goal: [2, 0, 1]}]",
        json.dumps(
            {"drones": [{"name": "cf1", "start": [0, 0, 1], "goal": [2, 0, 1]}]}, indent="\t"
        ),
    ],
)
def test_a_file_as_people_type_it_reads_like_a_clean_one(tmp_path, text):
    assert load(tmp_path, text) == load(tmp_path, DRONE)


def test_names_stay_text(tmp_path):
    scenario = load(tmp_path, DRONE.replace("cf1", "no") + "name: 2027-01-02")
    assert (scenario.name, scenario.drones[0].name) == ("2027-01-02", "no")


def test_an_accent_may_be_stored_either_way(tmp_path):
    assert load(tmp_path, DRONE + "name: fore\u0302t").name == "for\u00eat"


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(InputError, match="save it as UTF-8"):
        load(tmp_path, DRONE, "utf-16")


@pytest.mark.parametrize("name", named_scenarios())
def test_what_a_flight_stores_opens_again(tmp_path, name):
    line = as_line(load_scenario(name))
    assert as_line(load(tmp_path, line)) == line


def assert_kept(stored, read):
    """A later release may add keys, with their defaults."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_kept(value, read[key])
    elif isinstance(stored, list):
        for pair in zip(stored, read, strict=True):
            assert_kept(*pair)
    else:
        assert read == stored


def test_a_version_1_file_opens_whole():
    path = DATA / "scenario_v1.json"
    assert_kept(json.loads(path.read_text()), json.loads(as_line(load_scenario(path))))


def test_a_suite_names_its_bad_line(tmp_path):
    line, path = as_line(load_scenario("cup")), tmp_path / "suite.jsonl"
    for text, message in (
        (line + "\n{", "line 3"),
        (line * 2, "line 2: name: cup is used twice"),
        ("", "empty"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            load_suite(path)


values = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=5), inner, max_size=3)
    ),
    max_leaves=8,
)


@given(st.data(), values)
def test_any_change_gives_a_scenario_or_an_input_error(data, value):
    content = parent = json.loads(as_line(load_scenario("cup")))
    while True:
        key = data.draw(
            st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent)))
        )
        if not (parent[key] and isinstance(parent[key], dict | list)) or data.draw(st.booleans()):
            break
        parent = parent[key]
    parent[key] = value
    try:
        assert parse_scenario(content, "here").drones
    except InputError as error:
        assert str(error).startswith("here: ")
