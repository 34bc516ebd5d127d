"""The 3D page, on viser. It listens on 127.0.0.1, and to its own origin alone."""

import contextlib
import functools
import html
import io
import os
import re
import webbrowser
from typing import Any
from unittest import mock

import numpy as np
import viser
import websockets.asyncio.server

from oeclbf_ros.core.vectors import Array
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.view.drawing import Frame, Painter, Status, statuses, walls
from oeclbf_ros.view.palette import LAYERS, OUTLINE, WALL, css

HOST, PORT = "127.0.0.1", 8080  # or the next free port
ALL = "all"
MOST_LISTED = 32


class _Server(viser.ViserServer):
    """Left alone, viser lets any web site that the user visits connect, and tunnels on request."""

    def __init__(self) -> None:
        serve = websockets.asyncio.server.serve

        def guarded(handler: Any, host: str, port: int, **options: Any) -> Any:
            own = re.compile(rf"http://(127\.0\.0\.1|localhost):{port}")
            return serve(handler, host, port, origins=[own], **options)

        with (
            mock.patch.object(websockets.asyncio.server, "serve", guarded),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            super().__init__(HOST, PORT, verbose=False)

    def request_share_url(self, verbose: bool = True) -> None:
        return None


class Page:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self._painter = scenario, Painter(scenario)
        self.server = server = _Server()
        self.url = f"http://{HOST}:{server.get_port()}"
        self._names = [drone.name for drone in scenario.drones]
        gui = server.gui
        gui.configure_theme(
            control_layout="fixed", control_width="large", dark_mode=True, show_logo=False,
            show_share_button=False, brand_color=(51, 154, 240),
        )  # fmt: skip
        gui.set_panel_label(scenario.name)
        self.chosen = gui.add_dropdown("Drone", [ALL, *self._names], order=0)
        self._table = gui.add_html("", order=10)
        with gui.add_folder("Layers", order=20, expand_by_default=False):
            self._shown = {
                name: gui.add_checkbox(layer.title, True) for name, layer in LAYERS.items()
            }
        gui.add_html(_legend(), order=15)
        self._draw_world()
        self._labels = [
            server.scene.add_label(
                f"/names/{k}", name, anchor="bottom-center", font_screen_scale=0.8
            )
            for k, name in enumerate(self._names[:MOST_LISTED])
        ]

    def announce(self) -> None:
        print(f"View: {self.url}", flush=True)
        if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
            webbrowser.open(self.url)

    @property
    def watched(self) -> bool:
        return bool(self.server.get_clients())

    @property
    def focus(self) -> int | None:
        return None if self.chosen.value == ALL else self._names.index(self.chosen.value)

    def _draw_world(self) -> None:
        scene, (triangles, lines) = self.server.scene, walls(self.scenario)
        places = [(d.start, d.goal) for d in self.scenario.drones]
        places += [(s.at, s.at) for s in self.scenario.mission if s.at]
        low, high = np.min(places, axis=(0, 1)), np.max(places, axis=(0, 1))
        centre, span = (low + high) / 2, max(float((high - low).max()), 4.0)
        self.server.initial_camera.look_at = centre - (0, 0.06 * span, 0.5)
        self.server.initial_camera.position = centre + span * np.array([0.3, -0.85, 0.85])
        self.server.initial_camera.fov = 0.9
        scene.configure_environment_map(None)
        scene.configure_default_lights(cast_shadow=False)
        scene.add_light_ambient("/light", intensity=0.5)
        scene.add_grid(
            "/floor", infinite_grid=True, cell_color=(44, 48, 56), section_color=(58, 64, 76),
            fade_distance=5 * span, shadow_opacity=0.0, position=(0, 0, -0.005),
        )  # fmt: skip
        if len(triangles):
            faces = np.arange(3 * len(triangles)).reshape(-1, 3)
            scene.add_mesh_simple(
                "/walls", triangles.reshape(-1, 3), faces, color=WALL, opacity=0.22, side="double"
            )
        scene.add_line_segments("/outlines", lines, OUTLINE, thickness=0.012)
        count = len(self._names)
        self._drones = scene.add_batched_meshes_simple(
            "/drones", *_quadrotor(1.3 * self.scenario.vehicle.radius), np.eye(4)[[0] * count],
            np.array([drone.start for drone in self.scenario.drones]), lod="off", side="double",
        )  # fmt: skip

    def show(self, frame: Frame) -> None:
        scene, listed = self.server.scene, statuses(self.scenario, frame)
        places, halves = np.nan_to_num(frame.trail[-1], nan=-1e3), np.array(frame.yaws) / 2
        turns = np.c_[np.cos(halves), 0 * halves, 0 * halves, np.sin(halves)]
        with self.server.atomic():
            self._drones.batched_positions = places
            self._drones.batched_wxyzs = turns
            self._drones.batched_colors = np.array([status.colour for status in listed], np.uint8)
            for label, place in zip(self._labels, places, strict=False):
                label.position = place + np.array([0, 0, 0.15])
            for name, drawn in self._painter.layers(frame, self.focus).items():
                layer, visible = LAYERS[name], self._shown[name].value and len(drawn) > 0
                add: Any = functools.partial(scene.add_line_segments, thickness=layer.size)
                if layer.points:
                    add = functools.partial(
                        scene.add_point_cloud, point_size=layer.size, point_shape="circle",
                        precision="float32", point_shading="flat",
                    )  # fmt: skip
                add(f"/layers/{name}", drawn, layer.colour, visible=visible)
            self._table.content = _table(listed if self.focus is None else [listed[self.focus]])

    def close(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            self.server.stop()


def _table(listed: list[Status]) -> str:
    rows = "".join(
        f'<tr style="vertical-align:top">'
        f'<td style="padding:3px 8px 3px 0"><b>{html.escape(name)}</b></td>'
        f'<td style="padding:3px 8px 3px 0;white-space:nowrap;width:6.5em;color:{css(colour)}">'
        f'● {html.escape(word)}</td><td style="padding:3px 0">{html.escape(reason)}</td></tr>'
        for name, word, reason, colour in listed[:MOST_LISTED]
    )
    return f'<table id="drones" style="margin:6px 12px;font-size:12.5px">{rows}</table>'


def _legend() -> str:
    keys = " ".join(
        f'<span style="white-space:nowrap;margin-right:8px"><b style="color:{css(layer.colour)}">'
        f"{'●' if layer.points else '━'}</b> {layer.title}</span>"
        for layer in LAYERS.values()
    )
    return f'<div style="margin:8px 12px;font-size:11.5px;line-height:1.8;opacity:.85">{keys}</div>'


def _quadrotor(radius: float) -> tuple[Array, Array]:
    """Vertices and faces: four rotor discs on a cross."""
    angles = np.linspace(0, 2 * np.pi, 17)
    rim = 0.42 * np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    triangles = []
    for hub in 0.48 * np.array([(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0)]):
        triangles += [(hub, hub + rim[k], hub + rim[k + 1]) for k in range(len(rim) - 1)]
        side = np.array([-hub[1], hub[0], 0.0]) / 3
        triangles += [(hub, side, np.array([0, 0, 0.25])), (hub, -side, np.array([0, 0, 0.25]))]
    vertices = radius * np.array(triangles).reshape(-1, 3)
    return vertices, np.arange(len(vertices)).reshape(-1, 3)
