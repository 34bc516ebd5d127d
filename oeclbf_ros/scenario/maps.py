"""A Nav2 map, YAML and image, as obstacles. Whatever Nav2 does not count as free is solid."""

import math
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from oeclbf_ros.core.vectors import Array
from oeclbf_ros.errors import InputError
from oeclbf_ros.scenario.files import explain, load_yaml
from oeclbf_ros.scenario.schema import MOST_OBSTACLES, Polygon
from oeclbf_ros.settings import FARTHEST, Point3

MOST_PIXELS = 64_000_000


class MapFile(BaseModel):
    """The keys that decide what is free. Nav2 ignores keys that it does not know."""

    model_config = ConfigDict(allow_inf_nan=False)
    image: str
    resolution: float = Field(ge=0.001, le=10)
    origin: Point3  # x, y and yaw of the lower left corner
    free_thresh: float = Field(ge=0, le=1)
    negate: bool = False
    mode: Literal["trinary", "scale", "raw"] = "trinary"


def load_map(path: Path) -> list[Polygon]:
    if path.suffix.lower() in (".pgm", ".png", ".bmp"):
        raise InputError(f"{path}: that is the image; name the map's YAML file")
    content = load_yaml(path)
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected a Nav2 map, with keys such as `image:`")
    try:
        described = MapFile.model_validate({**content, "mode": _lower(content.get("mode"))})
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error.errors()[0])}") from None
    image = path.parent / Path(described.image).expanduser()
    boxes = _boxes(_solid(image, described, f"{path}: image: {image}")[::-1], path)
    x, y, yaw = described.origin
    turn = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]])
    corners = boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]] * described.resolution @ turn + (x, y)
    if np.abs(corners).max(initial=0) > FARTHEST:
        raise InputError(f"{path}: resolution: the map reaches past {FARTHEST} m; crop it")
    return [
        Polygon.model_construct(polygon=list(map(tuple, box))) for box in corners.round(6).tolist()
    ]


def _lower(mode: object) -> str:
    return str(mode or "trinary").lower()


def _solid(path: Path, described: MapFile, where: str) -> Array:
    from PIL import Image

    try:
        with Image.open(path) as image:
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            if image.mode.startswith("I"):  # 16 bits
                pixels = (np.asarray(image) >> 8)[..., None]
            else:
                kind = (
                    "RGBA" if image.has_transparency_data else "L" if image.mode == "L" else "RGB"
                )
                pixels = np.atleast_3d(np.asarray(image.convert(kind)))
    except Image.DecompressionBombError:
        raise InputError(f"{where} has over {MOST_PIXELS} pixels; crop it") from None
    except (OSError, ValueError, SyntaxError) as error:
        reason = getattr(error, "strerror", None) or "not a whole PGM, PNG or BMP"
        raise InputError(f"{where}: {reason}; save the map again") from None
    # As in Nav2, a trinary map's alpha counts as a fourth colour.
    colours = pixels if described.mode == "trinary" else pixels[..., :3]
    shade = np.linspace(0, 1, 255 * colours.shape[2] + 1)
    occupancy = (
        2.55 * shade if described.mode == "raw" else shade if described.negate else 1 - shade
    )
    solid: Array = (occupancy >= described.free_thresh)[colours.sum(axis=2, dtype=np.uint16)]
    if described.mode == "scale" and pixels.shape[2] == 4:
        solid |= pixels[..., 3] < 255
    return solid


def _boxes(solid: Array, path: Path) -> Array:
    """Rows of (left, bottom, right, top), in pixels: each row's runs, stacked where they match."""
    edges = np.diff(solid, axis=1, prepend=False, append=False)
    if np.count_nonzero(edges) < 200 * MOST_OBSTACLES:
        rows, columns = np.divmod(np.flatnonzero(edges), edges.shape[1])
        runs = np.c_[columns[::2], rows[::2], columns[1::2], rows[::2] + 1]
        runs = runs[np.lexsort((runs[:, 1], runs[:, 2], runs[:, 0]))]
        begins = np.ones(len(runs), bool)
        begins[1:] = (np.diff(runs, axis=0) != (0, 1, 0, 1)).any(axis=1)
        if begins.sum() <= MOST_OBSTACLES:
            return np.c_[runs[begins, :3], runs[np.roll(begins, -1), 3]]
    raise InputError(
        f"{path}: image: it makes over {MOST_OBSTACLES} obstacles; crop it, or clean its speckles"
    )
