"""`oeclbf train attention`: imitate the action that all neighbours' scans lead to."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import joblib
import numpy as np
import torch
from torch import Tensor

from oeclbf_ros.progress import progress_bar
from oeclbf_ros.results.folder import claim
from oeclbf_ros.training.demonstrations import SUITES, Demonstrations, demonstrate
from oeclbf_ros.training.network import GraphAttention, export

CARD, MODEL, WEIGHTS = "attention.md", "attention.onnx", "attention.npz"
RATE = 1e-3  # Adam's, falling to the paper's 1e-4
BATCH = 512
CURVE_POINTS = 7


def train_attention(
    out: Path | None, flights: int, epochs: int, seed: int, jobs: int | None
) -> None:
    folder = claim(out, "attention", CARD, "Training has not finished.\n")
    with progress_bar() as bar:
        flown = joblib.Parallel(jobs or -1, return_as="generator")(
            joblib.delayed(demonstrate)(flight, seed) for flight in range(flights)
        )
        data = list(bar.track(flown, flights, description="flying"))
    # Whole flights are held out, since successive samples of one flight are nearly alike.
    kept_back = max(len(SUITES), flights // 5)
    training, held_out = _tensors(data[:-kept_back]), _tensors(data[-kept_back:])

    torch.manual_seed(seed)
    torch.set_num_threads(1)  # repeatable, and no slower at this size
    network = GraphAttention()
    optimiser = torch.optim.Adam(network.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.1 ** (1 / epochs))
    curve = []
    for epoch in range(1, epochs + 1):
        for batch in torch.randperm(len(training[0])).split(BATCH):
            optimiser.zero_grad()
            _loss(network, [tensor[batch] for tensor in training]).backward()
            optimiser.step()
        schedule.step()
        if epoch in np.linspace(1, epochs, CURVE_POINTS).round():
            with torch.no_grad():
                losses = _loss(network, training), _loss(network, held_out)
            curve.append(f"| {epoch} | {losses[0]:.4f} | {losses[1]:.4f} |")
            print(f"epoch {epoch}: loss {losses[0]:.4f}, held out {losses[1]:.4f}", flush=True)

    export(network, folder / MODEL)
    np.savez(
        folder / WEIGHTS, **{key: value.numpy() for key, value in network.state_dict().items()}
    )
    nodes, _, actions = held_out
    with torch.no_grad():
        card = _CARD.format(
            command=f"oeclbf train attention --flights {flights} --epochs {epochs} --seed {seed}",
            size=sum(parameter.numel() for parameter in network.parameters()),
            digest=hashlib.sha256((folder / MODEL).read_bytes()).hexdigest(),
            flights=flights,
            suites=", ".join(f"`{suite}`" for suite in SUITES),
            samples=len(training[0]),
            held_flights=kept_back,
            held_samples=len(nodes),
            curve="\n".join(curve),
            loss=_loss(network, held_out),
            uniform=_loss(network, held_out, uniform=True),
            unchanged=(nodes[:, 0, 2:4] - actions).square().mean(),
        )
    (folder / CARD).write_text(card, encoding="utf-8")
    print(f"Model and card: {folder}\nTo use it, set attention_model: {folder.absolute() / MODEL}")


def _tensors(flights: Sequence[Demonstrations]) -> list[Tensor]:
    return [torch.from_numpy(np.concatenate(column)) for column in zip(*flights, strict=True)]


def _loss(network: GraphAttention, batch: Sequence[Tensor], uniform: bool = False) -> Tensor:
    nodes, present, actions = batch
    return torch.nn.functional.mse_loss(network.action(nodes, present, uniform), actions)


_CARD = """\
# attention.onnx

A graph attention network that weighs a drone's neighbours, to choose whose scans it reads. It never
decides whom to avoid, so a poor model costs time and not safety.

| | |
|---|---|
| Command | `{command}` |
| Input `nodes` | float32 (1 + neighbours, 15), for any number of neighbours; `describe` in `core/perception/attention.py` defines the features |
| Output `weights` | float32 (neighbours), summing to one |
| Size | {size} parameters, with the action head that only training uses; `attention.npz` holds them |
| SHA-256 | `{digest}` |

## Data

{flights} simulated flights, in turn from the suites {suites}.
Every drone read every neighbour's scan. The label is the velocity that the controller commanded
0.1 s later, as a share of its speed limit. {samples} samples trained the network, and {held_samples} from
the last {held_flights} flights were held out. No data comes from real drones.

## Training

Adam on the mean squared error.

| Epoch | Training loss | Held-out loss |
|---|---|---|
{curve}

| Predictor | Held-out loss |
|---|---|
| This network | {loss:.4f} |
| The same, with equal weights in place of attention | {uniform:.4f} |
| Keeping the present velocity | {unchanged:.4f} |
"""  # noqa: E501
