"""The live page's buttons. viser calls them on its own threads, so orders wait in a queue."""

import html
import queue
from collections.abc import Iterator
from typing import Any, NamedTuple

from oeclbf_ros.choices import Command
from oeclbf_ros.core.vectors import Vec, plus
from oeclbf_ros.scenario.checks import misplaced
from oeclbf_ros.view.page import Page

BUTTONS = {"Hold": Command.HOLD, "Take off / go on": Command.TAKEOFF, "Land": Command.LAND}


class Order(NamedTuple):
    drone: int | None  # None is all
    what: Command | Vec


class Controls:
    def __init__(self, page: Page) -> None:
        self._page, gui = page, page.server.gui
        self._orders: queue.SimpleQueue[Order] = queue.SimpleQueue()
        bounds, usual = page.scenario.bounds, page.scenario.drones[0].goal[2]
        highest = bounds.max[2] if bounds else max(3.0, 2 * usual)
        self._height = gui.add_slider("Goal height", min(0.3, usual), highest, 0.05, usual, order=1)
        # A stray click must not move a real drone, so each goal takes this button first.
        gui.add_button("Set goal", order=2).on_click(self._await_click)
        gui.add_button_group("", list(BUTTONS), order=3).on_click(self._on_button)
        self._note = gui.add_html("", order=4)

    def take(self) -> Iterator[Order]:
        while not self._orders.empty():
            yield self._orders.get()

    def say(self, text: str) -> None:
        style = "margin:0 12px;font-size:12.5px;color:#fcc419"
        self._note.content = f'<div id="note" style="{style}">{html.escape(text)}</div>'

    def _on_button(self, event: Any) -> None:
        self._orders.put(Order(self._page.focus, BUTTONS[event.target.value]))
        self.say("")

    def _await_click(self, _: object) -> None:
        scene = self._page.server.scene
        scene.remove_click_callback()
        scene.on_click()(self._on_click)
        self.say(f"Click the floor under the goal for {self._page.chosen.value}.")

    def _on_click(self, event: Any) -> None:
        origin, direction = event.ray_origin, event.ray_direction
        if origin[2] * direction[2] >= 0:
            return
        self._page.server.scene.remove_click_callback()
        x, y, _ = plus(origin, direction, -origin[2] / direction[2])
        goal = round(x, 2), round(y, 2), float(self._height.value)
        if problem := misplaced(self._page.scenario, goal):
            self.say(problem)
        else:
            self._orders.put(Order(self._page.focus, goal))
            self.say(f"Sent to {list(goal)}.")
