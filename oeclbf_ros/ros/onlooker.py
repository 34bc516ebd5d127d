"""Following a flight's topics for the page and for RViz, and passing the page's orders on."""

import functools
from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.subscription import Subscription
from std_srvs.srv import Trigger

from oeclbf_ros.bags import channels, messages
from oeclbf_ros.choices import Command
from oeclbf_ros.core.insight import Insight
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.markers import Markers
from oeclbf_ros.scenario.reading import load_scenario
from oeclbf_ros.supervision.supervisor import Phase
from oeclbf_ros.view.drawing import TRAIL, Frame

if TYPE_CHECKING:
    from oeclbf_ros.view.controls import Controls
    from oeclbf_ros.view.page import Page


class Onlooker:
    def __init__(
        self, node: Node, scenario: str, source: str, markers: Publisher, wants_page: bool
    ) -> None:
        self._node, self._source, self._markers_out = node, source or node.get_namespace(), markers
        world = load_scenario(scenario)
        self._names, self._markers = [drone.name for drone in world.drones], Markers(world)
        self._subscriptions: list[Subscription] = []
        self._odometry: dict[int, bytes] = {}
        self._phases: dict[int, bytes] = {}
        self._faults: dict[str, str] = {}
        self._insights: dict[int, Insight] = {}
        self._trail: deque[Array] = deque(maxlen=TRAIL)
        self._page: Page | None = None
        self._controls: Controls | None = None
        if wants_page:
            from oeclbf_ros.view import controls, page

            self._page = page.Page(world)
            if not source:
                self._controls = controls.Controls(self._page)
                self._connect()
            self._page.announce()

    def _connect(self) -> None:
        targets: dict[int | None, str] = dict([(None, "all"), *enumerate(self._names)])
        self._goals = {
            k: topics.advertise(self._node, channels.GOAL.under(n)) for k, n in targets.items()
        }
        self._clients = {
            (k, command): self._node.create_client(Trigger, f"{name}/{command.value}")
            for k, name in targets.items()
            for command in (Command.HOLD, Command.TAKEOFF, Command.LAND)
        }

    def update(self) -> bool:
        """Draw for whoever looks. False if nobody does."""
        on_page = self._page is not None and self._page.watched
        in_rviz = self._markers_out.get_subscription_count() > 0
        self._obey()
        if not (on_page or in_rviz):
            while self._subscriptions:
                self._node.destroy_subscription(self._subscriptions.pop())
            self._trail.clear()
            return False
        if not self._subscriptions:
            self._subscribe()
        frame = self._frame()
        if self._page and on_page:
            self._page.show(frame)
        if in_rviz:
            self._markers_out.publish(self._markers.of(frame))
        return True

    def _subscribe(self) -> None:
        """All best effort but the phases, so that no sender ever waits or repeats."""
        wanted: dict[channels.Channel, Any] = {
            channels.INSIGHT: self._on_insight,
            channels.DIAGNOSTICS._replace(reliable=False): self._on_diagnostics,
        }
        for k, name in enumerate(self._names):
            for channel, store in ((channels.ODOM, self._odometry), (channels.PHASE, self._phases)):
                keep = functools.partial(store.__setitem__, k)
                wanted[channel.under(f"{self._source}/{name}")] = keep
        self._subscriptions = [topics.subscribe(self._node, *pair) for pair in wanted.items()]

    def _on_insight(self, raw: bytes) -> None:
        insight = messages.decode_insight(raw)
        self._insights[insight.drone] = insight

    def _on_diagnostics(self, raw: bytes) -> None:
        for status in messages.decode(raw, channels.DIAGNOSTICS.kind).status:
            if status.name.endswith(": supervisor"):
                self._faults[status.hardware_id] = status.message.partition(": ")[2]

    def _frame(self) -> Frame:
        places, yaws, now = np.full((len(self._names), 3), np.nan), [0.0] * len(self._names), 0.0
        for k, raw in self._odometry.items():
            now, places[k], _, yaws[k] = messages.decode_odom(self._names[k], raw)
        self._trail.append(places)
        phases = {
            k: (phase, self._faults.get(f"{self._source}/{self._names[k]}", ""))
            for k, raw in self._phases.items()
            if (phase := messages.decode_text(raw)) != Phase.FLYING
        }
        return Frame(now, np.array(self._trail), yaws, self._insights, phases)

    def _obey(self) -> None:
        if not (controls := self._controls):
            return
        for drone, what in controls.take():
            if not isinstance(what, Command):
                self._goals[drone].publish(messages.encode_goal(0.0, what))
            elif self._clients[drone, what].service_is_ready():
                reply = self._clients[drone, what].call_async(Trigger.Request())
                reply.add_done_callback(lambda done: controls.say(done.result().message))
            else:
                controls.say("The supervisor does not answer.")

    def close(self) -> None:
        if self._page:
            self._page.close()
