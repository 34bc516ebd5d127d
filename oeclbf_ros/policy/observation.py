"""What the policy sees and does: one row of float32 in, four thrusts out."""

import oeclbf_ros.sim.crazyflie as cf
from oeclbf_ros.compiled import kernel
from oeclbf_ros.core.vectors import Array, Vec, cross, get, put, sub

FORMAT = "oeclbf_policy_v1"  # in a model's metadata
PERIOD, SUBSTEPS = 0.01, 2  # s between commands, and steps of the physics in each

# Its offset from the goal, velocity, rotation matrix (by rows) and body rates; then the relative
# position and velocity of the nearest drones. All but the rates are in the world frame.
OFFSET, VELOCITY, ROTATION, RATES, OWN = 0, 3, 6, 15, 18
NEIGHBOURS, EACH = 6, 6
SIZE = OWN + NEIGHBOURS * EACH
NO_LIMIT = 1e9  # on an input or output
ABSENT = 4.0  # m away, along an axis, that a missing neighbour is put


@kernel
def observe(state: Array, goal: Vec, others: Array, own: int, distances: Array, row: Array) -> None:
    """`others` begin with position and velocity. Row `own` is skipped; `distances` is scratch."""
    position, velocity = get(state, cf.POSITION), get(state, cf.VELOCITY)
    x, z = get(state, cf.X_AXIS), get(state, cf.Z_AXIS)
    y = cross(z, x)
    put(row, OFFSET, sub(position, goal))
    put(row, VELOCITY, velocity)
    for axis in range(3):
        put(row, ROTATION + 3 * axis, (x[axis], y[axis], z[axis]))
    put(row, RATES, get(state, cf.RATES))
    for k in range(len(others)):
        dx, dy, dz = sub(get(others[k], 0), position)
        distances[k] = dx * dx + dy * dy + dz * dz if k != own else 1e30
    for slot in range(NEIGHBOURS):
        nearest, least, start = -1, 1e30, OWN + EACH * slot
        for k in range(len(others)):
            if distances[k] < least:
                nearest, least = k, distances[k]
        if nearest >= 0:
            distances[nearest] = 1e30
            put(row, start, sub(get(others[nearest], 0), position))
            put(row, start + 3, sub(get(others[nearest], 3), velocity))
        else:
            for k in range(EACH):
                row[start + k] = ABSENT * (k == slot // 2) * (1 - slot % 2 * 2)


@kernel
def drive(state: Array, action: Array, mass: float, lag: float) -> None:
    """Hold an action for one period. -1 is no thrust and 1 is full thrust, for each motor."""
    half = cf.MAX_THRUST / 2
    a, b, c, d = action
    thrusts = half * (a + 1), half * (b + 1), half * (c + 1), half * (d + 1)
    for _ in range(SUBSTEPS):
        cf.move(state, thrusts, PERIOD / SUBSTEPS, mass, lag)
