"""Whether a well-formed scenario describes a flight that can begin."""

from collections.abc import Iterator

import numpy as np
import shapely

from oeclbf_ros.core.envelope import derive
from oeclbf_ros.errors import InputError
from oeclbf_ros.scenario.geometry import nearest_obstacle, pairs_within, shapes, squashed
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.settings import DOWNWASH, FARTHEST, Point3, Settings


def problems(scenario: Scenario) -> Iterator[str]:
    """Each as "key: what is wrong; how to mend it"."""
    try:
        derive(scenario)
    except InputError as error:
        yield str(error)

    drones, radius = scenario.drones, scenario.vehicle.radius
    first_named: dict[str, int] = {}
    for k, drone in enumerate(drones):
        if (first := first_named.setdefault(drone.name, k)) != k:
            yield f"drones[{k}].name: drones[{first}] is {drone.name} too; give each its own name"
        for key, place in (("start", drone.start), ("goal", drone.goal)):
            if problem := misplaced(scenario, place):
                yield f"drones[{k}].{key}: {problem}"
        if scenario.vehicle.model == "point" and drone.goal[2] != drone.start[2]:
            yield f"drones[{k}].goal: a point vehicle cannot climb; set z to {drone.start[2]:g}"

    starts = np.array([drone.start for drone in drones])
    gaps, obstacles = nearest_obstacle(scenario, shapely.points(starts[:, :2]))
    for k in np.flatnonzero(gaps < radius).tolist():
        yield (
            f"drones[{k}].start: {drones[k].name} is in or touching obstacles[{obstacles[k]}]; "
            f"move it more than {radius:g} m clear"
        )
    starts = squashed(scenario, starts)
    for i, j in pairs_within(starts, 2 * radius).T.tolist():
        if np.linalg.norm(starts[i] - starts[j]) < 2 * radius:
            yield (
                f"drones[{j}].start: {drones[j].name} is inside {drones[i].name} or its downwash; "
                f"move them more than {2 * radius:g} m apart sideways or {DOWNWASH:g} m in height"
            )


def misplaced(settings: Settings, place: Point3) -> str | None:
    """What is wrong with a start or goal, if anything."""
    bounds = settings.bounds
    if not all(abs(x) <= FARTHEST for x in place):
        return f"{list(place)} is no place; use numbers within {FARTHEST} m of the origin"
    if bounds and not all(
        a <= x <= b for a, x, b in zip(bounds.min, place, bounds.max, strict=True)
    ):
        return (
            f"{list(place)} is outside the fence; move it between "
            f"{list(bounds.min)} and {list(bounds.max)}, or widen bounds"
        )
    if place[2] < 0:
        return f"z = {place[2]:g} is under the floor; z points up, so make it 0 or more"
    return None


def unreachable_goals(scenario: Scenario) -> Iterator[str]:
    """Judged on the true world. Such a flight is safe, so this is no reason to refuse it."""
    e, drones = derive(scenario), scenario.drones
    cores, radii = shapes(scenario)
    solid = shapely.union_all(shapely.buffer(cores, radii + e.clearance))
    ends = np.array([[drone.start, drone.goal] for drone in drones])
    area = shapely.envelope(shapely.multipoints(ends[..., :2].reshape(-1, 2)) | solid).buffer(1.0)
    if scenario.bounds:
        area = shapely.box(*e.fence_min[:2], *e.fence_max[:2])
    rooms = shapely.STRtree(shapely.get_parts(area - solid))
    for k, drone in enumerate(drones):
        start = rooms.query(shapely.Point(drone.start[:2]), "dwithin", e.clearance)
        goal = rooms.query(shapely.Point(drone.goal[:2]), "dwithin", e.tolerance)
        if not len(goal):
            yield f"drones[{k}].goal: in or too near an obstacle; move it {e.clearance:.2f} m clear"
        elif not set(start) & set(goal):
            yield (
                f"drones[{k}].goal: no way to it is {2 * e.clearance:.2f} m wide; move it, widen "
                "the way, or lower vehicle.max_accel for tighter margins"
            )
    goals = squashed(scenario, ends[:, 1])
    least = e.separation - e.tolerance
    for i, j in pairs_within(goals, max(least, 0.0)).T.tolist():
        if np.linalg.norm(goals[i] - goals[j]) < least:
            yield (
                f"drones[{j}].goal: {drones[i].name} needs the same place; move the goals "
                f"{e.separation:.2f} m apart"
            )
