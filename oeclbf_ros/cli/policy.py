"""`oeclbf train policy` and `oeclbf export`."""

import re
from pathlib import Path

from oeclbf_ros.choices import Encoder
from oeclbf_ros.errors import InputError, needs_extra

WIDEST = 1024


def run_training(
    out: Path | None,
    published: bool,
    encoder: Encoder | None,
    width: str | None,
    millions: float | None,
    seed: int,
    jobs: int | None,
) -> None:
    with needs_extra("train", "oeclbf train"):
        from oeclbf_ros.policy.ppo import PUBLISHED, Recipe
        from oeclbf_ros.policy.training import train_policy

    base = PUBLISHED if published else Recipe()
    widths = [
        int(part)
        for part in re.findall(r"\d{1,9}", width or f"{base.own_width}x{base.neighbour_width}")
    ]
    if not (len(widths) in (1, 2) and all(1 <= part <= WIDEST for part in widths)):
        raise InputError(f"--width: it is {width}; write one like 16x8, with each up to {WIDEST}")
    recipe = base._replace(
        encoder=encoder or base.encoder,
        own_width=widths[0],
        neighbour_width=widths[-1],
        samples=round(1e6 * millions) if millions else base.samples,
        seed=seed,
    )
    command = (
        f"oeclbf train policy{' --published' * published} --encoder {recipe.encoder.value} "
        f"--width {widths[0]}x{widths[-1]} --millions {recipe.samples / 1e6:g} --seed {seed}"
    )
    train_policy(out, recipe, jobs, command + f" --jobs {jobs}" * bool(jobs))


def run_export(model: str, out: Path) -> None:
    with needs_extra("train", "oeclbf export"):
        from oeclbf_ros.policy.c_export import export_c

    cost = export_c(model, out)
    print(
        f"{out}: {cost.parameters} parameters ({4 * cost.parameters} bytes of flash), "
        f"{cost.stack} bytes of arrays on the stack;\n"
        f"{cost.multiplications} multiply-adds and {cost.tanhs} tanh for each call"
    )
