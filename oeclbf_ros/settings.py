"""What a drone knows before it flies: its vehicle, sensor, link and fence.

This is the one schema. Scenario files extend it with the world, and ROS parameters and every
margin are derived from it. Units are metres, seconds and radians; z is up.
"""

import math
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from oeclbf_ros.choices import MethodName

FARTHEST = 10_000  # m from the origin
Coordinate = Annotated[float, Field(ge=-FARTHEST, le=FARTHEST)]
Small = Annotated[float, Field(ge=-math.tau, le=math.tau)]
Point2 = tuple[Coordinate, Coordinate]
Point3 = tuple[Coordinate, Coordinate, Coordinate]

DOWNWASH = 0.6  # m between the centres of two drones, one above the other
CRAZYFLIE_PERIOD = 0.02  # s between setpoints
CRAZYFLIE_MAX_ACCEL = 8.0  # m/s^2; at full thrust a 34 g Crazyflie holds its height up to 10
MULTIRANGER: dict[str, float] = {"beams": 4, "range": 3.49, "rate": 10.0}
MULTIRANGER_CONE = math.radians(27)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class Vehicle(Section):
    model: Literal["crazyflie", "point"] = Field("crazyflie", description="The kind of vehicle")
    radius: float = Field(0.1, ge=0.01, le=2, description="Body radius, m")
    max_speed: float = Field(1.0, ge=0.01, le=10, description="Speed limit, m/s")
    max_accel: float = Field(3.0, ge=0.1, le=100, description="Acceleration limit, m/s^2")
    dt: float = Field(CRAZYFLIE_PERIOD, ge=0.005, le=0.2, description="Control period, s")
    controller: Literal["mellinger", "pid"] = Field(
        "mellinger", description="A Crazyflie's onboard controller"
    )

    @model_validator(mode="after")
    def _within_crazyflie_limits(self) -> "Vehicle":
        if self.model == "crazyflie" and self.dt != CRAZYFLIE_PERIOD:
            raise ValueError("a crazyflie takes setpoints at 50 Hz: remove dt")
        if self.model == "crazyflie" and self.max_accel > CRAZYFLIE_MAX_ACCEL:
            raise ValueError(
                f"a crazyflie lacks the thrust: lower max_accel to {CRAZYFLIE_MAX_ACCEL:g} or less"
            )
        return self


class Lidar(Section):
    model: Literal["lidar", "multiranger"] = Field("lidar", description="The kind of sensor")
    beams: int = Field(180, ge=4, le=10_000, description="Beams in a full turn")
    range: float = Field(4.0, gt=0, le=200, description="Longest measurable distance, m")
    rate: float | None = Field(
        None, ge=1, le=1000, description="Scans a second; by default, one every control step"
    )
    noise: float = Field(0.0, ge=0, le=0.5, description="Standard deviation of a range, m")
    topic: str | None = Field(
        None, description="A real sensor's LaserScan topic; {name} stands for the drone's name"
    )
    mount: tuple[Small, Small, Small, Small, Small, Small] = Field(
        (0.0,) * 6, description="A real sensor's x, y, z, roll, pitch and yaw on the body"
    )
    virtual: bool | None = Field(
        None, description="Cast the scenario's obstacles; by default, if there is no real sensor"
    )

    @property
    def is_virtual(self) -> bool:
        real = self.model == "multiranger" or self.topic is not None
        return not real if self.virtual is None else self.virtual

    @field_validator("topic")
    @classmethod
    def _names_each_drone(cls, topic: str | None) -> str | None:
        legal = r"(/[A-Za-z]\w*)+"
        if topic is not None and not (
            "{name}" in topic and re.fullmatch(legal, topic.replace("{name}", "cf"), re.ASCII)
        ):
            raise ValueError("write a full topic name with {name} in it, such as '/{name}/scan'")
        return topic

    @model_validator(mode="before")
    @classmethod
    def _multiranger_defaults(cls, given: Any) -> Any:
        is_deck = isinstance(given, dict) and given.get("model") == "multiranger"
        return {**MULTIRANGER, **given} if is_deck else given

    @model_validator(mode="after")
    def _multiranger_has_four_cones(self) -> "Lidar":
        if self.model == "multiranger" and self.beams != MULTIRANGER["beams"]:
            raise ValueError("a multiranger has four cones: remove beams")
        return self


class Comms(Section):
    range: float = Field(10.0, gt=0, le=10_000, description="Reach of a drone's messages, m")
    delay: float = Field(0.0, ge=0, le=1, description="Time that a message takes, s")
    loss: float = Field(0.0, ge=0, le=0.8, description="Probability that a message is lost")


class Bounds(Section):
    min: Point3 = Field(description="Lowest corner of the fence, m")
    max: Point3 = Field(description="Highest corner of the fence, m")

    @model_validator(mode="after")
    def _ordered(self) -> "Bounds":
        if any(low >= high for low, high in zip(self.min, self.max, strict=True)):
            raise ValueError("make each coordinate of min smaller than that of max")
        return self


SECTIONS: dict[str, type[Section]] = {
    "vehicle": Vehicle,
    "lidar": Lidar,
    "comms": Comms,
    "bounds": Bounds,
}


class Settings(Section):
    """Shared by every drone of a swarm: each one's margins rest on the others' limits."""

    vehicle: Vehicle = Vehicle()
    lidar: Lidar = Lidar()
    comms: Comms = Comms()
    bounds: Bounds | None = None
    goal_tolerance: float = Field(0.15, ge=0.01, le=10, description="Arrival distance, m")
    method: MethodName = Field(MethodName.OECLBF, description="The controller")
    attention_model: str | None = Field(
        None, description="ONNX attention network; by default, the one shipped"
    )
    policy_model: str | None = Field(
        None, description="ONNX policy for the learned methods: a file, attention or onboard"
    )

    @property
    def scan_steps(self) -> int:
        """Control steps from one scan to the next."""
        rate = self.lidar.rate
        return 1 if rate is None else max(1, round(1 / (rate * self.vehicle.dt)))

    @property
    def delay_steps(self) -> int:
        """Control steps from sending a message to the first step that can use it."""
        return max(1, math.ceil(self.comms.delay / self.vehicle.dt - 1e-9))
