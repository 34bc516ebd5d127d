"""Every limit and margin, derived from the settings. docs/safety.md gives the reasons."""

import math
from collections.abc import Callable
from typing import NamedTuple

from oeclbf_ros.core.vectors import Vec
from oeclbf_ros.errors import InputError
from oeclbf_ros.settings import DOWNWASH, MULTIRANGER_CONE, Settings

# The firmware's Mellinger controller, seen from outside
ATTITUDE_LAG = 0.15  # s from a commanded acceleration to the tilt that gives it
SMOOTHING = 0.07  # s: a step in acceleration would saturate the motors, and the drone would sink
POSITION_GAIN = 11.0  # 1/s^2
SPEED_GAIN = 5.5  # 1/s
MODEL_ERROR = 0.15  # share of an acceleration that feed-forward may miss, for 29 to 39 g
HOVER_ERROR = 0.02  # m
CLIMB_ACCEL = 2.5  # m/s^2; full thrust gives 4.3 at 34 g

# Its PID controller asks for a speed in proportion to the position error, up to 1.1 m/s an axis.
PID_POSITION_GAIN = 2.0  # 1/s
PID_SPEED_GAIN = 4.3  # 1/s: 25 degrees of tilt for each m/s
PID_SPEED, PID_ACCEL = 0.8, 1.5  # m/s and m/s^2 that leave it room to correct
PID_TRACKING = 0.07  # m

BRAKE_SHARE = 0.9  # of max_accel; the rest is left for steering while braking
SPARSE_SPACING = 0.27  # rad between beams, past which the drone sweeps by yawing
BLIND_RANGE = 1.2  # m that a Multi-ranger's repeated no-returns are trusted for
LOSS_RISK = 1e-6  # chance of a run of lost messages that the margins need not cover
JITTER = 0.1  # s by which a scan or message may be late, beyond its stated timing
BARRIER_RATE = 15.0  # 1/s: alpha in  dh/dt >= -alpha h


class Envelope(NamedTuple):
    """Plain numbers, so that compiled code can take them in one argument."""

    dt: float
    planar: bool  # a point vehicle: no height, and limits per axis
    pid: bool  # the onboard controller follows positions only
    speed: float  # m/s
    fastest: float  # m/s in any direction, which is more if limits are per axis
    push: float  # m/s: the largest change of velocity in a step
    brake: float  # m/s shed in each step of braking
    climb_cost: float  # a vertical velocity or acceleration counts this many times
    lag: float  # s by which the reference trails the lead
    tracking: float  # m that the drone may be off its reference
    approach: float  # share of a barrier's value that one step may spend

    body: float  # m: radius plus tracking
    noise: float  # m: two standard deviations of a range
    beam_gap: float  # m per m of range that a corner may jut out between beams
    clearance: float  # m: the nearest that a slow drone passes an obstacle
    passable: float  # m from obstacles to the centre of a cell that a route may use
    cell: float  # m: side of a memory cell
    cone: float  # rad: width of a beam; 0 for a thin one
    sweep: float  # rad/s of yaw; 0 if the sensor sees all round
    sensor_range: float
    scan_timeout: float  # s

    separation: float  # m between two references, side by side
    squash: float  # height times this turns the downwash ellipsoid into a sphere
    comms_range: float
    delay_steps: int
    overdue: float  # s: the oldest that a neighbour's last message gets on a working link
    silence: float  # s: the age at which a neighbour counts as lost

    fence_min: Vec
    fence_max: Vec
    tolerance: float


def derive(settings: Settings) -> Envelope:
    """Raises InputError if the sensor cannot see as far as the drone needs to stop."""
    speed = min(settings.vehicle.max_speed, PID_SPEED if _has_pid(settings) else math.inf)
    if _sight_needed(settings, speed) > settings.lidar.range:
        safe = _fastest(speed, lambda v: _sight_needed(settings, v) <= settings.lidar.range)
        slower = f"lower it to {math.floor(safe * 100) / 100:g} or " if safe >= 0.01 else ""
        raise InputError(
            f"vehicle.max_speed: stopping from {speed:g} m/s takes "
            f"{_sight_needed(settings, speed):.2f} m of sight, and lidar.range is "
            f"{settings.lidar.range:g} m; {slower}use a sensor with more range"
        )
    # A short or poor link makes the drone slower.
    speed = _fastest(speed, lambda v: _earshot_needed(settings, v) <= settings.comms.range)
    if speed < 0.01:
        raise InputError(
            f"comms.range: at {settings.comms.range:g} m drones would touch before they hear each "
            f"other; raise it to {_earshot_needed(settings, settings.vehicle.max_speed):.2f}"
        )
    return _at_speed(settings, speed)


def _has_pid(settings: Settings) -> bool:
    return settings.vehicle.model == "crazyflie" and settings.vehicle.controller == "pid"


def _at_speed(settings: Settings, speed: float) -> Envelope:
    vehicle, lidar = settings.vehicle, settings.lidar
    comms, bounds = settings.comms, settings.bounds
    dt, planar = vehicle.dt, vehicle.model == "point"
    pid = _has_pid(settings)
    accel = min(vehicle.max_accel, PID_ACCEL if pid else math.inf)
    lag = 0.0 if planar else ATTITUDE_LAG + SMOOTHING
    # The missed share of an acceleration acts on a spring and damper, until the speed is reached.
    swing = min(accel / POSITION_GAIN, 2 * speed / SPEED_GAIN)
    tracking = 0.001 if planar else PID_TRACKING if pid else HOVER_ERROR + MODEL_ERROR * swing
    body = vehicle.radius + tracking

    spacing, scan_period = 2 * math.pi / lidar.beams, settings.scan_steps * dt
    cone = MULTIRANGER_CONE if lidar.model == "multiranger" else 0.0
    sparse = spacing > SPARSE_SPACING
    # Each direction should fall in two successive cones, or within 0.1 rad of a thin beam.
    sweep = min(2.0, max(0.45 * cone, 0.1) / scan_period) if sparse else 0.0
    cell = vehicle.radius / 2 if sparse else vehicle.radius
    beam_gap = 0.0 if sparse else 0.75 * spacing
    noise = 2 * lidar.noise
    unseen = 0.71 * cell if sparse else 0.0  # a cell's corner is this far from its centre

    clearance = (body + noise + unseen) / (1 - beam_gap)

    losses = math.ceil(math.log(LOSS_RISK) / math.log(comms.loss)) if comms.loss else 0
    overdue = (settings.delay_steps + losses) * dt
    separation = 2 * body
    return Envelope(
        dt=dt,
        planar=planar,
        pid=pid,
        speed=speed,
        fastest=speed * (math.sqrt(2) if planar else 1.0),
        push=accel * dt,
        brake=BRAKE_SHARE * accel * dt,
        climb_cost=max(1.0, accel / CLIMB_ACCEL),
        lag=lag,
        tracking=tracking,
        approach=min(1.0, BARRIER_RATE * dt),
        body=body,
        noise=noise,
        beam_gap=beam_gap,
        clearance=clearance,
        passable=clearance,
        cell=cell,
        cone=cone,
        sweep=sweep,
        sensor_range=lidar.range,
        scan_timeout=3 * scan_period + JITTER,
        separation=separation,
        squash=separation / (DOWNWASH + 2 * tracking),
        comms_range=comms.range,
        delay_steps=settings.delay_steps,
        overdue=overdue,
        silence=overdue + JITTER,
        fence_min=bounds.min if bounds else (-math.inf, -math.inf, 0.0),
        fence_max=bounds.max if bounds else (math.inf, math.inf, math.inf),
        tolerance=settings.goal_tolerance,
    )


def _travel(envelope: Envelope, reaction: float) -> float:
    """Distance from the body to its stop, if it brakes from full speed after `reaction` s."""
    top = envelope.fastest
    return top * (envelope.lag + reaction) + top**2 * envelope.dt / (2 * envelope.brake)


def _sight_needed(settings: Settings, speed: float) -> float:
    envelope = _at_speed(settings, speed)
    return envelope.clearance + _travel(envelope, (settings.scan_steps + 1) * envelope.dt)


def _earshot_needed(settings: Settings, speed: float) -> float:
    """Two drones head-on, each hearing the other only after the longest run of losses."""
    envelope = _at_speed(settings, speed)
    apart = envelope.separation / (1.0 if envelope.planar else min(1.0, envelope.squash))
    return apart + 2 * _travel(envelope, envelope.overdue + envelope.dt)


def _fastest(limit: float, is_safe: Callable[[float], bool]) -> float:
    if is_safe(limit):
        return limit
    low, high = 0.0, limit
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if is_safe(middle) else (low, middle)
    return low
