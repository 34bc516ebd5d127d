"""A frame as RViz's markers."""

from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from oeclbf_ros.bags.messages import WORLD
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.ros.topics import set_xyz
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.view.drawing import Frame, Painter, statuses, walls
from oeclbf_ros.view.palette import LAYERS, OUTLINE, WALL, Colour

MOST_POINTS = 3000  # of a layer, since rclpy makes an object of each
WORLD_PERIOD = 20  # frames


class Markers:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._painter, self._count = scenario, Painter(scenario), 0
        triangles, lines = walls(scenario)
        self._world = [
            _marker("world", 0, Marker.TRIANGLE_LIST, WALL, 1.0, triangles, 0.3),
            _marker("world", 1, Marker.LINE_LIST, OUTLINE, 0.012, lines),
        ]

    def of(self, frame: Frame) -> MarkerArray:
        markers = [] if self._count % WORLD_PERIOD else list(self._world)
        self._count += 1
        for name, drawn in self._painter.layers(frame, None).items():
            layer, thinned = LAYERS[name], drawn[:: 1 + len(drawn) // MOST_POINTS]
            kind = Marker.POINTS if layer.points else Marker.LINE_LIST
            markers.append(_marker(name, 0, kind, layer.colour, layer.size, thinned))
        listed = zip(statuses(self._scenario, frame), frame.trail[-1].tolist(), strict=True)
        for k, (status, (x, y, z)) in enumerate(listed):
            if x == x:  # not NaN
                body = _marker(
                    "drones", k, Marker.CYLINDER, status.colour, 2 * self._scenario.vehicle.radius
                )
                label = _marker("modes", k, Marker.TEXT_VIEW_FACING, status.colour, 0.12)
                set_xyz(body.pose.position, (x, y, z))
                set_xyz(label.pose.position, (x, y, z + 0.25))
                body.scale.z, label.text = 0.04, f"{status.name}: {status.word}\n{status.reason}"
                markers += body, label
        return MarkerArray(markers=markers)


def _marker(
    name: str,
    index: int,
    kind: int,
    colour: Colour,
    size: float,
    points: Array | None = None,
    opacity: float = 1.0,
) -> Marker:
    red, green, blue = (part / 255 for part in colour)
    marker = Marker(ns=name, id=index, type=kind, scale=Vector3(x=size, y=size, z=size))
    marker.header.frame_id, marker.color = WORLD, ColorRGBA(r=red, g=green, b=blue, a=opacity)
    if points is not None:
        marker.points = [Point(x=x, y=y, z=z) for x, y, z in points.reshape(-1, 3).tolist()]
        marker.action = Marker.ADD if len(points) else Marker.DELETE
    return marker
