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
        from oeclbf_ros.policy.recipe import PUBLISHED, Recipe
        from oeclbf_ros.policy.training import train_policy

    base = PUBLISHED if published else Recipe()
    widths = _widths(width) if width else (base.own_width, base.neighbour_width)
    recipe = base._replace(
        encoder=encoder or base.encoder,
        own_width=widths[0],
        neighbour_width=widths[1],
        samples=round(1e6 * millions) if millions else base.samples,
        seed=seed,
    )
    words = [
        "oeclbf train policy --published" if published else "oeclbf train policy",
        f"--encoder {recipe.encoder.value} --width {widths[0]}x{widths[1]}",
        f"--millions {recipe.samples / 1e6:g} --seed {seed}",
    ]
    train_policy(out, recipe, jobs, " ".join([*words, f"--jobs {jobs}"] if jobs else words))


def _widths(text: str) -> tuple[int, int]:
    """One number stands for both."""
    found = re.fullmatch(r"(\d{1,4})(?:[xX\u00d7](\d{1,4}))?", text.replace(" ", ""))
    own, near = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not (1 <= own <= WIDEST and 1 <= near <= WIDEST):
        raise InputError(f"--width: it is {text}; write one like 16x8, with each up to {WIDEST}")
    return own, near


def run_export(model: str, out: Path) -> None:
    with needs_extra("train", "oeclbf export"):
        from oeclbf_ros.policy.c_export import export_c

    cost = export_c(model, out)
    print(
        f"{out}: {cost.parameters} parameters ({4 * cost.parameters} bytes of flash), "
        f"{cost.stack} bytes of arrays on the stack;\n"
        f"{cost.multiplications} multiply-adds and {cost.tanhs} tanh for each call"
    )
