"""One flight as one HTML page, which loads nothing else."""

import base64
import html
from collections.abc import Iterable, Sequence

import numpy as np

from oeclbf_ros.core.insight import REASONS
from oeclbf_ros.core.interface import Mode
from oeclbf_ros.results.record import Record
from oeclbf_ros.results.tables import HEADINGS, centimetres, outcome_of, worst_first
from oeclbf_ros.view.charts import MOST_LINES, charts, drone_colour
from oeclbf_ros.view.palette import colour_of, css

MOST_DRONES, MOST_EVENTS = 32, 200
NOTABLE = (Mode.ARRIVED, Mode.BLOCKED, Mode.UNREACHABLE, Mode.BLIND, Mode.CUT_OFF, Mode.EVADE)
SETTLES = 0.5  # s in a mode that make it an event
CAPTIONS = {
    "paths": ("Paths", "From above. A ring is a start, and a cross a goal."),
    "obstacles": ("Clearance from obstacles", "From the body; below the red line is a collision."),
    "drones": ("Clearance from drones", "Between downwash ellipsoids, to the nearest drone."),
    "speed": ("Speed", ""),
    "height": ("Height", ""),
    "steps": ("Step times", "The median over the drones, and the range."),
}
STYLE = """
body{font:15px/1.5 system-ui,sans-serif;color:#20242c;background:#f4f5f7;margin:0}
main{max-width:1120px;margin:auto;padding:28px 20px}h1{margin:0;font-size:28px}
h2{font-size:15px;margin:0}p{margin:2px 0 8px;color:#6b7280;font-size:13px}
.verdict{font-size:14px;padding:3px 12px;border-radius:14px;color:#fff;vertical-align:5px;margin-left:10px}
.tiles,.grid{display:grid;gap:14px;margin:14px 0}.tiles{grid-template-columns:repeat(auto-fit,minmax(150px,1fr))}
.grid{grid-template-columns:repeat(auto-fit,minmax(min(100%,420px),1fr))}
section,.tiles div{background:#fff;border-radius:10px;padding:14px 16px;box-shadow:0 1px 2px #0001;overflow:auto}
main>section{margin:14px 0}#paths,#animation{grid-row:span 2}#steps{grid-column:1/-1}
.tiles b{display:block;font-size:24px}
.tiles span{color:#6b7280;font-size:13px}svg,img{width:100%;height:auto;display:block}
svg text{font-family:inherit!important}table{border-collapse:collapse;width:100%;font-size:14px}
th{color:#6b7280;font-weight:500}th,td{text-align:left;padding:5px 14px 5px 0;border-bottom:1px solid #eef0f3}
td{font-variant-numeric:tabular-nums}i{display:inline-block;width:10px;height:10px;border-radius:5px;margin:0 6px 0 0}
.key{margin-right:14px;white-space:nowrap}
"""  # noqa: E501


def report(record: Record, animation: bytes | None) -> str:
    summary, drawn = record.summary, charts(record)
    drones, name = summary["drones"], html.escape(record.scenario.name)
    unsafe, settled = sum(not d["safe"] for d in drones), sum(bool(d["settled"]) for d in drones)
    verdict, colour = ("passed", "#2f9e44") if summary.get("passed") else ("failed", "#e03131")
    verdict = verdict if summary.get("finished") else "interrupted"

    def least(key: str) -> str:
        return centimetres(min((d[key] for d in drones if d[key] is not None), default=None))

    tiles = {
        "at their goals": f"{settled} of {len(drones)}",
        "unsafe": str(unsafe),
        "flight time": f"{record.times[-1]:.1f} s",
        "top speed": f"{max(d['peak_speed'] for d in drones):.2f} m/s",
        "nearest obstacle": least("obstacle_gap"),
        "nearest drones": least("drone_gap"),
    }
    captions = dict(CAPTIONS)
    if "missed_setpoints" in summary:
        captions["steps"] = (
            "Step times",
            "From odometry to setpoint, through ROS: median and range.",
        )
    panels = [_section(key, *captions[key], drawn[key]) for key in captions if key in drawn]
    if animation:
        encoded = base64.b64encode(animation).decode()
        image = f'<img alt="The flight" src="data:image/gif;base64,{encoded}">'
        panels.insert(1, _section("animation", "Animation", "", image))
    about = f"Method {summary.get('method')}, seed {record.scenario.seed}, "
    about += f"oeclbf_ros {summary.get('version')}."
    if len(drones) > MOST_LINES:
        about += " Bands give the range over the drones, and lines the median."
    return "\n".join([
        '<!doctype html><html lang="en"><meta charset="utf-8"><link rel="icon" href="data:,">',
        '<meta name="viewport" content="width=device-width">',
        f'<title>{name}</title><style>{STYLE}</style>',
        f'<main><h1>{name}<span class="verdict" style="background:{colour}">{verdict}</span></h1>',
        f'<p>{html.escape(about)}</p><div class="tiles">',
        *(f'<div><b>{text}</b><span>{key}</span></div>' for key, text in tiles.items()),
        '</div><div class="grid">', *panels, "</div>", _modes(record, drawn), _drones(record),
        _stages(record), _events(record), "</main></html>\n",
    ])  # fmt: skip


def _section(key: str, title: str, caption: str, content: str) -> str:
    return f'<section id="{key}"><h2>{title}</h2><p>{caption}</p>{content}</section>'


def _dot(colour: str) -> str:
    return f'<i style="background:{colour}"></i>'


def _table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], dots: Sequence[str] = ()
) -> str:
    lines = ["".join(f"<th>{heading}</th>" for heading in headings)]
    for k, row in enumerate(rows):
        cells = "</td><td>".join(html.escape(str(cell)) for cell in row)
        lines.append(f"<td>{_dot(dots[k]) if dots else ''}{cells}</td>")
    return "<table><tr>" + "</tr><tr>".join(lines) + "</tr></table>"


def _modes(record: Record, drawn: dict[str, str]) -> str:
    if record.modes is None:
        return _section("modes", "Modes and step times", "That version did not keep them.", "")
    used = [mode.name.lower() for mode in Mode if (record.modes[1:] == mode).any()]
    keys = " ".join(f'<span class="key">{_dot(css(colour_of(word)))}{word}</span>' for word in used)
    return _section("modes", "Modes", keys, drawn["modes"])


def _drones(record: Record) -> str:
    drones = record.summary["drones"]
    listed = drones if len(drones) <= MOST_DRONES else worst_first(drones)[:MOST_DRONES]
    dots = [drone_colour(k, len(drones)) for k in range(len(listed))]
    caption = f"The {MOST_DRONES} that did worst." if len(listed) < len(drones) else ""
    return _section("outcomes", "Drones", caption, _table(HEADINGS, map(outcome_of, listed), dots))


def _stages(record: Record) -> str:
    rows = [
        (k + 1, stage["task"], centimetres(stage["to_slot"]), centimetres(stage.get("to_goal")))
        for k, stage in enumerate(record.summary.get("stages", [])[:MOST_EVENTS])
    ]
    content = _table(("stage", "task", "from their slots", "from the shared goal"), rows)
    caption = "Mean distances over each stage's last second."
    return _section("stages", "Mission", caption, content) if rows else ""


def _events(record: Record) -> str:
    dt, events = record.scenario.vehicle.dt, [tuple(e) for e in record.summary.get("events", [])]
    histories = [] if record.modes is None else list(record.modes.T)
    for drone, modes in zip(record.scenario.drones, histories, strict=False):
        starts = np.flatnonzero(np.diff(modes, prepend=255))
        lasting = np.diff(starts, append=np.inf) * dt >= SETTLES
        for start in starts[lasting & np.isin(modes[starts], NOTABLE)][:MOST_EVENTS].tolist():
            mode = Mode(modes[start])
            events.append((start * dt, drone.name, f"{mode.name.lower()}: {REASONS[mode]}"))
    rows = [(f"{time:.2f} s", *rest) for time, *rest in sorted(events, key=lambda event: event[0])]
    caption = f"The first {MOST_EVENTS}." if len(rows) > MOST_EVENTS else ""
    return _section(
        "events", "Events", caption, _table(("time", "drone", "event"), rows[:MOST_EVENTS])
    )
