"""The colours that the page, RViz and the report share."""

from typing import NamedTuple

Colour = tuple[int, int, int]


class Layer(NamedTuple):
    title: str
    colour: Colour
    size: float  # m: of a point, or across a line
    points: bool = False


LAYERS = {
    "scans": Layer("Scans", (255, 146, 43), 0.035, True),
    "memory": Layer("Remembered", (77, 143, 208), 0.04, True),
    "boundary": Layer("SVM boundary", (240, 101, 149), 0.025),
    "attention": Layer("Attention", (121, 100, 190), 0.01),
    "routes": Layer("Routes", (99, 230, 190), 0.018),
    "goals": Layer("Goals", (233, 236, 239), 0.015),
    "trails": Layer("Trails", (173, 181, 189), 0.012),
    "movers": Layer("Moving things", (255, 212, 59), 0.025),
}
WALL, OUTLINE = (108, 122, 148), (134, 146, 168)
_GREY, _RED = (134, 142, 150), (250, 82, 82)
_STATES = {
    "seek": (51, 154, 240),
    "explore": (151, 117, 250),
    "yield": (252, 196, 25),
    "arrived": (64, 192, 87),
    "filter": (34, 184, 207),
    "evade": (253, 126, 20),
    "blocked": (230, 73, 128),
    **dict.fromkeys(("unreachable", "blind", "cut_off", "down"), _RED),
}


def colour_of(state: str) -> Colour:
    """Of a mode or a phase."""
    return _STATES.get(state, _GREY)


def css(colour: Colour) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)
