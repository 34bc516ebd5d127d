"""The commands' arguments. Their work is imported late, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from oeclbf_ros import __version__
from oeclbf_ros.choices import Backend, MethodName, Part
from oeclbf_ros.errors import FlightError, InputError, needs_extra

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
BackendOption = Annotated[Backend, typer.Option(help="What carries out the setpoints.")]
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
    backend: BackendOption = Backend.SIM,
    method: Method = None,
    keep_flying: Annotated[
        bool, typer.Option("--keep-flying", help="Stay up after arriving, to take new goals.")
    ] = False,
) -> None:
    """Fly a scenario through ROS 2, one node a drone, and record it."""
    from oeclbf_ros.cli import flights

    raise typer.Exit(not flights.fly(scenario, out, method, keep_flying))


@app.command()
def sim(scenario: ScenarioArgument, out: Out = None, method: Method = None) -> None:
    """Fly a scenario without ROS, as fast as it will go and repeatably."""
    from oeclbf_ros.cli import flights

    raise typer.Exit(not flights.sim(scenario, out, method))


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
    flights: Annotated[
        int | None, typer.Option(min=1, max=100_000, help="How many scenarios to fly.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="A built-in suite's first seed.")] = 0,
    without: Annotated[
        list[Part] | None, typer.Option(help="Leave a part of oeclbf out, for an ablation.")
    ] = None,
) -> None:
    """Simulate every scenario of a suite, and print a table."""
    from oeclbf_ros.cli.bench import run_bench

    parts = frozenset(without or ())
    raise typer.Exit(not run_bench(suite, out, method or [], jobs, flights, seed, parts))


@app.command()
def check(
    scenario: ScenarioArgument, backend: BackendOption = Backend.SIM, method: Method = None
) -> None:
    """Say whether a scenario could fly, and with what margins. Flies nothing."""
    from oeclbf_ros.cli.check import run_check

    raise typer.Exit(not run_check(scenario, method))


@train.command()
def attention(
    out: Out = None,
    flights: Annotated[int, typer.Option(min=10, help="Simulated flights to learn from.")] = 200,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the data.")] = 60,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the worlds and the training.")] = 0,
    jobs: Jobs = None,
) -> None:
    """Train the attention network by imitation; write it as ONNX, with its model card."""
    with needs_extra("train", "oeclbf train"):
        from oeclbf_ros.training.imitation import train_attention

    train_attention(out, flights, epochs, seed, jobs)


app.add_typer(train, name="train")


def main() -> None:
    try:
        app(prog_name="oeclbf")
    except (InputError, FlightError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
