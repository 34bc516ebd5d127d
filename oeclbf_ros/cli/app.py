"""The commands' arguments. Their work is imported late, so that `--help` is quick."""

import math
import re
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from oeclbf_ros import __version__
from oeclbf_ros.choices import Command, Encoder, MethodName, Part, Server
from oeclbf_ros.errors import FlightError, InputError, needs_extra
from oeclbf_ros.parallel import Workers

app = typer.Typer(
    help="Fly a Crazyflie swarm through unknown space. Exit status: 0 done, 1 failed, 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
train = typer.Typer(help="Train a model.", no_args_is_help=True)

ScenarioArgument = Annotated[
    str, typer.Argument(help="A YAML file, or a shipped scenario such as forest, cup or swap.")
]
Out = Annotated[
    Path | None, typer.Option(help="A new or empty folder.", show_default="runs/NAME-DATE-TIME")
]
Method = Annotated[
    MethodName | None, typer.Option(help="The controller.", show_default="the scenario's")
]
BackendOption = Annotated[str, typer.Option(help="sim, crazyswarm2, cflib, or one installed.")]
ServerOption = Annotated[
    Server | None,
    typer.Option(help="The Crazyswarm2 server to start.", show_default="join a running one"),
]
Crazyflies = Annotated[str, typer.Option(help="Your crazyflies.yaml.", metavar="PATH")]
MotionCapture = Annotated[
    str, typer.Option(help="Your motion_capture.yaml, to start tracking too.", metavar="PATH")
]
KeepFlying = Annotated[
    bool, typer.Option("--keep-flying", help="Go on after arriving or landing, for new orders.")
]
View = Annotated[bool, typer.Option("--view", help="Watch and direct it on a 3D page.")]
BagArgument = Annotated[Path, typer.Argument(help="A bag, or the folder of a recorded flight.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to work on.")
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Processes.", show_default="every core")]


@app.callback(invoke_without_command=True)
def root(
    version: Annotated[bool, typer.Option("--version", help="Print it and exit.")] = False,
) -> None:
    if version:
        print(__version__)
        raise typer.Exit


@app.command()
def fly(
    scenario: ScenarioArgument,
    out: Out = None,
    backend: BackendOption = "sim",
    method: Method = None,
    keep_flying: KeepFlying = False,
    view: View = False,
    share: Annotated[
        str, typer.Option(metavar="K/N", help="Be computer K of N. The first has the backend.")
    ] = "",
    go: Annotated[
        bool, typer.Option("--go", help="Let real drones take off as soon as they are ready.")
    ] = False,
    server: ServerOption = None,
    crazyflies: Crazyflies = "",
    motion_capture: MotionCapture = "",
) -> None:
    """Fly a scenario through ROS 2, one node a drone, and record it. Ctrl-C lands first."""
    from oeclbf_ros.cli import flights
    from oeclbf_ros.ros.graph import Request
    from oeclbf_ros.supervision.backend import Options

    options = Options.of(server.value if server else "", crazyflies, motion_capture)
    request = Request(scenario, backend, method, out, keep_flying, go, options, view, share)
    raise typer.Exit(not flights.fly(request))


@app.command()
def send(
    command: Command,
    drone: Annotated[str, typer.Argument(help="A drone's name.")] = "all",
    namespace: Annotated[str, typer.Option(help="As the flight printed it.")] = "/swarm",
) -> None:
    """Tell a running flight to take off (or go on), hold, land, or stop its motors."""
    from oeclbf_ros.cli.flights import require_ros

    require_ros("send")
    if not re.fullmatch(r"(/[A-Za-z]\w*){2}", f"{namespace}/{drone}", re.ASCII):
        raise InputError(f"{namespace}/{drone} is no drone; write, say, cf1 --namespace /sim")
    from oeclbf_ros.ros import services

    if refusal := services.send(command, drone, namespace):
        raise FlightError(f"refused:\n{refusal}")


@app.command()
def peer(scenario: ScenarioArgument) -> None:
    """Be the scenario's Crazyflies, at their udp://127.0.0.1 addresses, to rehearse with cflib."""
    from oeclbf_ros.cli.peer import run_peer

    run_peer(scenario)


@app.command()
def sim(
    scenario: ScenarioArgument,
    out: Out = None,
    method: Method = None,
    record: Annotated[bool, typer.Option("--record", help="Write a bag too.")] = False,
    view: View = False,
    keep_flying: KeepFlying = False,
) -> None:
    """Fly a scenario without ROS, as fast as it will go and repeatably."""
    from oeclbf_ros.cli.sim import run_sim

    raise typer.Exit(not run_sim(scenario, out, method, record, view, keep_flying))


@app.command()
def replay(
    bag: BagArgument,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Try another setting, such as vehicle.radius=0.15."
        ),
    ] = None,
    drone: Annotated[
        list[str] | None, typer.Option(help="Only this one; repeat it for more.")
    ] = None,
    start: Annotated[
        float, typer.Option("--from", help="Seconds into the flight.", show_default=False)
    ] = -math.inf,
    end: Annotated[
        float, typer.Option("--to", help="Seconds into the flight.", show_default=False)
    ] = math.inf,
    explain: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="List the rows that bound that step.")
    ] = None,
    view: Annotated[bool, typer.Option("--view", help="Scrub through it on the 3D page.")] = False,
    csv: Annotated[
        Path | None, typer.Option(help="A new file for both commands of each step.")
    ] = None,
    scans: Annotated[
        str | None,
        typer.Option(help="Another program's LaserScan topic.", show_default="/{name}/scan"),
    ] = None,
    poses: Annotated[
        str | None,
        typer.Option(help="Its poses' topic.", show_default="/{name}/pose, /{name}/odom or /tf"),
    ] = None,
) -> None:
    """Run the controllers again on a bag, without ROS. Exit status 1 means that commands differ."""
    from oeclbf_ros.cli.replay import Asked, run_replay

    asked = Asked(bag, settings or [], drone or [], start, end, explain, view, csv, scans, poses)
    raise typer.Exit(not run_replay(asked))


@app.command()
def shadow(bag: BagArgument, out: Out = None, method: Method = None, view: View = False) -> None:
    """Run live nodes beside `ros2 bag play BAG`. They command nothing. Ctrl-C ends them."""
    from oeclbf_ros.cli import flights

    raise typer.Exit(not flights.shadow(bag, method, out, view))


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(help="A flight's folder.")],
    out: Annotated[
        Path | None, typer.Option(help="A new file.", show_default="FOLDER/report.html")
    ] = None,
    animation: Annotated[
        bool, typer.Option("--animation", help="Add a GIF of the flight.")
    ] = False,
) -> None:
    """Write a flight's paths, clearance, speed, modes, step times and events as one HTML page."""
    from oeclbf_ros.cli.report import run_report

    run_report(folder, out, animation)


@app.command()
def bench(
    suite: Annotated[
        str, typer.Argument(help="A file of JSON lines, or a built-in suite such as rects-64.")
    ],
    out: Out = None,
    method: Annotated[
        list[MethodName] | None, typer.Option(help="Repeat it to set methods side by side.")
    ] = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    flights: Annotated[
        int | None, typer.Option(min=1, max=100_000, help="How many scenarios to fly.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="A built-in suite's first seed.")] = 0,
    without: Annotated[
        list[Part] | None, typer.Option(help="Leave a part of oeclbf out, for an ablation.")
    ] = None,
) -> None:
    """Simulate every scenario of a suite, and print a table. The same --out resumes it."""
    from oeclbf_ros.cli.bench import run_bench

    parts = frozenset(without or ())
    raise typer.Exit(
        not run_bench(suite, out, method or [], Workers(jobs, cluster), flights, seed, parts)
    )


@app.command()
def check(
    scenario: ScenarioArgument,
    backend: BackendOption = "sim",
    method: Method = None,
    server: ServerOption = None,
    crazyflies: Crazyflies = "",
    motion_capture: MotionCapture = "",
) -> None:
    """Say whether a scenario and its drones could fly, and with what margins. Flies nothing."""
    started = time.monotonic()
    from oeclbf_ros.cli.check import run_check
    from oeclbf_ros.ros.graph import Request
    from oeclbf_ros.supervision.backend import Options

    options = Options.of(server.value if server else "", crazyflies, motion_capture)
    raise typer.Exit(not run_check(Request(scenario, backend, method, options=options), started))


@train.command()
def attention(
    out: Out = None,
    flights: Annotated[int, typer.Option(min=10, help="Simulated flights to learn from.")] = 150,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the data.")] = 40,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the worlds and the training.")] = 0,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Train the attention network; write it as ONNX, with its model card."""
    with needs_extra("train", "oeclbf train"):
        from oeclbf_ros.training.attention import train_attention

    train_attention(out, flights, epochs, seed, Workers(jobs, cluster))


@train.command()
def policy(
    out: Out = None,
    published: Annotated[
        bool, typer.Option("--published", help="Start from the paper's settings.")
    ] = False,
    encoder: Annotated[
        Encoder | None, typer.Option(help="Of the neighbours.", show_default="mean")
    ] = None,
    width: Annotated[
        str | None, typer.Option(metavar="OWNxNEAR", help="Of both encoders.", show_default="16x8")
    ] = None,
    millions: Annotated[
        float | None, typer.Option(min=0.01, max=1e5, help="Of samples.", show_default="40")
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, help="Seeds the episodes and the training.")
    ] = 0,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Threads.", show_default="every core")
    ] = None,
) -> None:
    """Train the learned swarm policy by PPO; write it as ONNX. The same --out resumes it."""
    from oeclbf_ros.cli.policy import run_training

    run_training(out, published, encoder, width, millions, seed, jobs)


@app.command()
def export(
    model: Annotated[str, typer.Argument(help="A mean-embedding policy's ONNX file.")] = "onboard",
    out: Annotated[Path, typer.Option(help="A new file.")] = Path("oeclbf_policy.c"),
) -> None:
    """Write a learned policy as one C file, for a firmware controller."""
    from oeclbf_ros.cli.policy import run_export

    run_export(model, out)


app.add_typer(train, name="train")


def main() -> None:
    try:
        app(prog_name="oeclbf")
    except (InputError, FlightError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
