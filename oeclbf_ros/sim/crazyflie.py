"""A Crazyflie as a rigid body with four lagging motors, under an onboard controller.

The body's figures are those that Crazyswarm2's simulator uses. The gains are the firmware's,
converted from motor counts to SI units at hover.
"""

import math

import numpy as np

from oeclbf_ros.compiled import kernel
from oeclbf_ros.core.vectors import (
    UP,
    ZERO,
    Array,
    Vec,
    add,
    cross,
    dot,
    get,
    put,
    scale,
    sub,
    turn,
    unit,
)

GRAVITY = 9.81
MASS = 0.034  # kg
INERTIA = (16.6e-6, 16.7e-6, 29.3e-6)  # kg m^2
ARM = 0.046 / math.sqrt(2)  # m from the centre to a motor, along x and along y
YAW_ARM = 0.006  # m: a propeller's torque over its thrust
MAX_THRUST = 0.12  # N a motor
MOTOR_LAG = 0.02  # s
MOTOR_SIGNS = ((-1.0, -1.0, -1.0), (-1.0, 1.0, 1.0), (1.0, 1.0, -1.0), (1.0, -1.0, 1.0))
SUBSTEP = 0.002  # s: the firmware's attitude loop runs at 500 Hz

ASSUMED_MASS = 0.027  # kg: the controller's feed-forward believes in a bare Crazyflie 2.0
THRUST_YIELD = 0.9  # newtons that the motors give for each that the controller asks
KP, KD, KI = (0.4, 0.4, 1.25), (0.2, 0.2, 0.4), (0.05, 0.05, 0.05)  # N per m, m/s and m s
INTEGRAL_LIMIT = (2.0, 2.0, 0.4)  # m s
TILT_GAIN = (0.0215, 0.0215, 0.0068)  # N m per rad
RATE_GAIN = (0.00307, 0.00307, 0.00068)  # N m per rad/s
TORQUE_LIMIT = (0.0049, 0.0049, 0.0018)  # N m
PID_GAIN, PID_TOP_SPEED, PID_CLIMB_GAIN = 2.0, 1.1, 6.8  # 1/s, m/s, 1/s
PID_TILT_GAIN, PID_TOP_TILT = math.radians(25), math.radians(20)  # rad per m/s, rad

# A state is one row: position, velocity, the body's x and z axes, body rates, thrusts, integrals.
POSITION, VELOCITY, X_AXIS, Z_AXIS, RATES, THRUSTS, INTEGRAL, STATE = 0, 3, 6, 9, 12, 15, 19, 22
# A command is one row: position, velocity, acceleration, yaw, yaw rate, and 1 if motors run.
ACCELERATION, YAW, YAW_RATE, POWERED, COMMAND = 6, 9, 10, 11, 12
LEVELLED = 2.0  # in place of that 1: the watchdog has dropped the horizontal part
FLOWN = 3.0  # or: something else has flown this step already


def at_rest(positions: Array) -> Array:
    states = np.zeros((len(positions), STATE))
    states[:, POSITION : POSITION + 3] = positions
    states[:, [X_AXIS, Z_AXIS + 2]] = 1.0
    states[positions[:, 2] > 0, THRUSTS : THRUSTS + 4] = MASS * GRAVITY / 4
    return states


@kernel
def fly(states: Array, commands: Array, duration: float, pid: Array) -> None:
    """Hold each drone's command for `duration`."""
    steps = max(1, round(duration / SUBSTEP))
    for k in range(len(states)):
        for _ in range(0 if commands[k, POWERED] == FLOWN else steps):
            wanted = (0.0, 0.0, 0.0, 0.0)
            if commands[k, POWERED]:
                wanted = track(states[k], commands[k], duration / steps, pid[k])
            move(states[k], wanted, duration / steps, MASS, MOTOR_LAG)


@kernel
def track(state: Array, command: Array, dt: float, pid: bool) -> tuple[float, float, float, float]:
    """The onboard controller: the four thrusts that it asks for."""
    for axis in range(3):
        error = command[POSITION + axis] - state[POSITION + axis]
        limit = INTEGRAL_LIMIT[axis]
        state[INTEGRAL + axis] = min(max(state[INTEGRAL + axis] + error * dt, -limit), limit)
    force = (_force(state, command, 0), _force(state, command, 1), _force(state, command, 2))
    force = _pid_force(state, command) if pid else scale(force, THRUST_YIELD)
    if command[POWERED] == LEVELLED:
        force = (0.0, 0.0, force[2])
    force = add(force, UP, MASS * GRAVITY)  # thrust is trimmed for hover

    x, z = get(state, X_AXIS), get(state, Z_AXIS)
    y = cross(z, x)
    wanted_z = unit(force)
    wanted_y = unit(cross(wanted_z, (math.cos(command[YAW]), math.sin(command[YAW]), 0.0)))
    wanted_x = cross(wanted_y, wanted_z)
    roll = _torque(state, 0, dot(wanted_y, z) - dot(wanted_z, y), 0.0) / (4 * ARM)
    pitch = _torque(state, 1, dot(wanted_z, x) - dot(wanted_x, z), 0.0) / (4 * ARM)
    yaw = _torque(state, 2, dot(wanted_x, y) - dot(wanted_y, x), command[YAW_RATE]) / (4 * YAW_ARM)

    mix, share = (roll, pitch, yaw), dot(force, z) / 4
    a, b = dot(MOTOR_SIGNS[0], mix), dot(MOTOR_SIGNS[1], mix)
    c, d = dot(MOTOR_SIGNS[2], mix), dot(MOTOR_SIGNS[3], mix)
    share = min(share, MAX_THRUST - max(a, b, c, d))  # at the limit, attitude comes before height
    return share + a, share + b, share + c, share + d


@kernel
def _force(state: Array, command: Array, axis: int) -> float:
    return (
        ASSUMED_MASS * command[ACCELERATION + axis]
        + KP[axis] * (command[POSITION + axis] - state[POSITION + axis])
        + KD[axis] * (command[VELOCITY + axis] - state[VELOCITY + axis])
        + KI[axis] * state[INTEGRAL + axis]
    )


@kernel
def _pid_force(state: Array, command: Array) -> Vec:
    """A position error asks for a speed, and a speed error for a tilt, along the body's axes."""
    yaw = math.atan2(state[X_AXIS + 1], state[X_AXIS])
    error = turn(sub(get(command, POSITION), get(state, POSITION)), -yaw)
    wanted = _clip(scale(error, PID_GAIN), PID_TOP_SPEED)
    lacking = sub(wanted, turn(get(state, VELOCITY), -yaw))
    tilt = _clip(scale(lacking, PID_TILT_GAIN), PID_TOP_TILT)
    push = (GRAVITY * math.tan(tilt[0]), GRAVITY * math.tan(tilt[1]), PID_CLIMB_GAIN * lacking[2])
    return scale(turn(push, yaw), MASS)


@kernel
def _clip(v: Vec, limit: float) -> Vec:
    x, y, z = v
    return min(max(x, -limit), limit), min(max(y, -limit), limit), min(max(z, -limit), limit)


@kernel
def _torque(state: Array, axis: int, twice_error: float, rate: float) -> float:
    torque = TILT_GAIN[axis] * twice_error / 2 + RATE_GAIN[axis] * (rate - state[RATES + axis])
    return min(max(torque, -TORQUE_LIMIT[axis]), TORQUE_LIMIT[axis])


@kernel
def move(
    state: Array, wanted: tuple[float, float, float, float], dt: float, mass: float, lag: float
) -> None:
    """The motors, the rigid body and the floor."""
    thrust, mix = 0.0, ZERO
    for motor in range(4):
        target = min(max(wanted[motor], 0.0), MAX_THRUST)
        state[THRUSTS + motor] += (target - state[THRUSTS + motor]) * dt / (lag + dt / 2)
        thrust += state[THRUSTS + motor]
        mix = add(mix, MOTOR_SIGNS[motor], state[THRUSTS + motor])
    rates = get(state, RATES)
    momentum = (INERTIA[0] * rates[0], INERTIA[1] * rates[1], INERTIA[2] * rates[2])
    torque = sub((ARM * mix[0], ARM * mix[1], YAW_ARM * mix[2]), cross(rates, momentum))
    rates = add(rates, (torque[0] / INERTIA[0], torque[1] / INERTIA[1], torque[2] / INERTIA[2]), dt)

    x, z = get(state, X_AXIS), get(state, Z_AXIS)
    spin: Vec = add(add(scale(x, rates[0]), cross(z, x), rates[1]), z, rates[2])
    velocity = add(add(get(state, VELOCITY), z, thrust / mass * dt), UP, -GRAVITY * dt)
    position = add(get(state, POSITION), velocity, dt)
    x, z = add(x, cross(spin, x), dt), unit(add(z, cross(spin, z), dt))
    if position[2] <= 0:
        position, velocity = (state[POSITION], state[POSITION + 1], 0.0), ZERO
        rates, z = ZERO, UP
    put(state, POSITION, position)
    put(state, VELOCITY, velocity)
    put(state, X_AXIS, unit(add(x, z, -dot(x, z))))
    put(state, Z_AXIS, z)
    put(state, RATES, rates)
