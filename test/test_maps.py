import math

import numpy as np
import pytest
import shapely
from conftest import fly
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from oeclbf_ros import InputError, load_scenario
from oeclbf_ros.results.folder import as_line
from oeclbf_ros.scenario.maps import load_map

KEYS = {"image": "room.png", "resolution": 0.1, "origin": [-2, -2, 0], "negate": 0}
KEYS |= {"occupied_thresh": 0.65, "free_thresh": 0.196}


def write_map(folder, pixels, **keys):
    keys = {key: value for key, value in {**KEYS, **keys}.items() if value is not None}
    Image.fromarray(pixels).save(folder / keys["image"])
    (folder / "room.yaml").write_text("".join(f"{key}: {value}\n" for key, value in keys.items()))
    return folder / "room.yaml"


def solid(path):
    return shapely.union_all([shapely.Polygon(o.polygon) for o in load_map(path)])


@settings(max_examples=30)
@given(
    st.integers(0, 2**31), st.floats(-3, 3), st.sampled_from(["room.pgm", "room.png", "room.bmp"])
)
def test_every_pixel_that_is_not_free_is_solid_in_its_place(tmp_path_factory, seed, yaw, name):
    rng = np.random.default_rng(seed)
    pixels = rng.choice(np.uint8([0, 205, 254]), rng.integers(1, 12, 2), p=[0.3, 0.1, 0.6])
    found = solid(write_map(tmp_path_factory.mktemp("map"), pixels, origin=[1, 2, yaw], image=name))
    rows, columns = np.indices(pixels.shape)
    x, y = 0.1 * (columns + 0.5), 0.1 * (len(pixels) - rows - 0.5)  # the top row is the farthest
    c, s = math.cos(yaw), math.sin(yaw)
    assert (
        shapely.contains_xy(found, 1 + c * x - s * y, 2 + s * x + c * y) == (pixels != 254)
    ).all()


@pytest.mark.parametrize(
    ("pixels", "keys"),
    [
        (np.uint8([[255, 0]]), {"negate": "true"}),
        (np.uint16([[0, 65000]]), {}),
        (np.array([[False, True]]), {}),
        (np.uint8([[[0, 0, 0], [255, 250, 255]]]), {}),
        (np.uint8([[[255, 255, 255, 0], [255, 255, 255, 255]]]), {"mode": "Scale"}),
        (np.uint8([[255, 3]]), {"mode": "raw"}),
    ],
)
def test_each_kind_of_image_and_mode(tmp_path, pixels, keys):
    assert solid(write_map(tmp_path, pixels, **keys)).bounds == pytest.approx((-2, -2, -1.9, -1.9))


def test_a_drone_finds_the_door_of_a_mapped_room_and_the_flight_needs_the_map_no_more(tmp_path):
    pixels = np.zeros((40, 60), np.uint8)
    pixels[1:-1, 1:-1], pixels[12:, 30] = 254, 0
    write_map(tmp_path, pixels)
    (tmp_path / "a.yaml").write_text(
        "map: room.yaml\ndrones: [{name: a, start: [-1, -1, 1], goal: [3, -1, 1]}]"
    )
    scenario = load_scenario(tmp_path / "a.yaml")
    scores, log = fly(scenario)
    assert scores.settled.all()
    assert np.array(log.samples)[:, 0, 1].max() > 0.9
    (tmp_path / "room.png").unlink()
    (tmp_path / "b.json").write_text(as_line(scenario))
    assert load_scenario(tmp_path / "b.json").obstacles == scenario.obstacles


@pytest.mark.parametrize(
    ("keys", "content", "words"),
    [
        ({"resolution": None}, None, "room.yaml: resolution: missing"),
        ({"origin": [0, 0]}, None, "origin: a coordinate is missing"),
        ({}, b"P5 40 40 255 cut", "image: .*room.png: not a whole"),
        ({}, b"P5 90000 90000 255 ", "crop it"),
        ({}, None, "start: a is in or touching a solid part of the map"),
    ],
)
def test_a_bad_map_is_named(tmp_path, keys, content, words):
    write_map(tmp_path, np.zeros((40, 40), np.uint8), **keys)
    if content:
        (tmp_path / "room.png").write_bytes(content)
    (tmp_path / "a.yaml").write_text(
        "map: room.yaml\ndrones: [{name: a, start: [0, 0, 1], goal: [1, 0, 1]}]"
    )
    with pytest.raises(InputError, match=f"a.yaml: .*{words}"):
        load_scenario(tmp_path / "a.yaml")
