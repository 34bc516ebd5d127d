"""A scenario: the settings, and the world that the drones do not know."""

import re
import unicodedata
from typing import Annotated, Any, Literal

import shapely
from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from oeclbf_ros.settings import Point2, Point3, Section, Settings

MOST_DRONES = 8192
MOST_OBSTACLES = 50_000
LONGEST_FLIGHT = 36_000  # s
MOST_MOVING = 256  # obstacles
MOST_STAGES, MOST_IN_MISSION, MOST_SLOTS = 10_000, 1024, 320_000  # stages, drones, and both


class Polygon(Section):
    polygon: list[Point2] = Field(min_length=3, max_length=10_000, description="Corners, in order")

    @field_validator("polygon")
    @classmethod
    def _simple(cls, corners: list[Point2]) -> list[Point2]:
        shape = shapely.Polygon(corners)
        if not shape.is_valid:
            raise ValueError(
                f"the outline crosses itself or has no area ({shapely.is_valid_reason(shape)}): "
                "list the corners in order round the obstacle"
            )
        return corners


class Circle(Section):
    circle: Point2 = Field(description="Centre")
    radius: float = Field(gt=0, le=10_000, description="Radius, m")
    path: list[Point2] | None = Field(
        None, min_length=1, max_length=10_000, description="It moves through these, and back"
    )
    speed: float | None = Field(None, gt=0, le=10, description="Along its path, m/s")

    @model_validator(mode="after")
    def _moves_or_stands(self) -> "Circle":
        if (self.path is None) != (self.speed is None):
            raise ValueError("a moving circle needs both path and speed: add the other")
        return self


def _shape(given: Any) -> str | None:
    keys = given if isinstance(given, dict) else getattr(given, "__dict__", ())
    return next((f"<{kind}>" for kind in ("polygon", "circle") if kind in keys), None)


Obstacle = Annotated[
    Annotated[Polygon, Tag("<polygon>")] | Annotated[Circle, Tag("<circle>")],
    Discriminator(
        _shape,
        custom_error_type="obstacle",
        custom_error_message="write {polygon: [[x, y], ...]} or {circle: [x, y], radius: r}",
    ),
]


class Drone(Section):
    name: str = Field(description="Its ROS namespace")
    start: Point3 = Field(description="Where it is, at rest; z = 0 means that it takes off first")
    goal: Point3
    waypoints: list[Point3] = Field([], max_length=10_000, description="Visited before its goal")
    uri: str | None = Field(None, description="Its radio address; hardware only")

    @field_validator("name")
    @classmethod
    def _legal_in_ros(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z]\w{0,63}", name, re.ASCII) or "__" in name:
            raise ValueError(
                f"{name!r} is not a legal ROS name: start with a letter, then use up to 63 "
                "letters, digits and single underscores, as in cf1"
            )
        if name == "all":
            raise ValueError("'all' addresses the whole swarm: choose another name")
        return name


class Stage(Section):
    task: Literal["shared_goal", "moving_goal", "swap", "formation"]
    duration: float = Field(5.0, ge=0.1, le=LONGEST_FLIGHT, description="Until the next stage, s")
    at: Point3 | None = Field(None, description="The goal, or the formation's centre")
    shape: Literal["circle", "grid", "sphere", "cube"] | None = None
    spacing: float = Field(0.8, gt=0, le=100, description="Between a formation's slots, m")

    @model_validator(mode="after")
    def _complete(self) -> "Stage":
        if (self.at is None) != (self.task == "swap"):
            raise ValueError(
                "a swap keeps the slots: remove at" if self.at else "add at: [x, y, z]"
            )
        if self.task == "formation" and not self.shape:
            raise ValueError("add shape: circle, grid, sphere or cube")
        if self.task in ("shared_goal", "swap") and self.shape:
            raise ValueError(f"a {self.task} has no shape: remove it")
        return self


class Scenario(Settings):
    version: Literal[1] = Field(1, description="Version of this file format")
    name: str = Field("scenario", description="Names the flight's folder")
    seed: int = Field(0, ge=0, lt=2**63, description="Seeds sensor noise and message loss")
    duration: float = Field(60.0, ge=0.5, le=LONGEST_FLIGHT, description="Give up after this, s")
    obstacles: list[Obstacle] = Field([], max_length=MOST_OBSTACLES)
    drones: list[Drone] = Field(min_length=1, max_length=MOST_DRONES)
    mission: list[Stage] = Field([], max_length=MOST_STAGES, description="Flown before the goals")

    @field_validator("version", mode="before")
    @classmethod
    def _number(cls, version: Any) -> Any:
        return 1 if version == "1" else version

    @field_validator("name")
    @classmethod
    def _names_a_folder(cls, name: str) -> str:
        name = unicodedata.normalize("NFC", name)
        if not re.fullmatch(r"[^\W_][\w .+()-]{0,99}", name):
            raise ValueError(
                f"{name!r} cannot name a folder: start with a letter or digit, then use up to 99 "
                "letters, digits, spaces and _ . + ( ) -"
            )
        return name

    def settings(self) -> Settings:
        """The part that a drone may know."""
        return Settings(**{key: getattr(self, key) for key in Settings.model_fields})
