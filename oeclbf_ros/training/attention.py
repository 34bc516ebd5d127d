"""`oeclbf train attention`: learn which scans are worth reading."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from oeclbf_ros.core.perception.attention import FEATURES, FORMAT, MOST_CHOSEN
from oeclbf_ros.outputs import claim
from oeclbf_ros.parallel import Workers
from oeclbf_ros.progress import progress_bar
from oeclbf_ros.resources import digest
from oeclbf_ros.training.demonstrations import SUITES, Demonstrations, demonstrate
from oeclbf_ros.training.network import GraphAttention
from oeclbf_ros.training.onnx_export import export

CARD, MODEL, WEIGHTS = "attention.md", "attention.onnx", "attention.npz"
RATE = 5e-3  # Adam's, falling to a tenth
BATCH = 512
CURVE_POINTS = 7


def train_attention(
    out: Path | None, flights: int, epochs: int, seed: int, workers: Workers
) -> None:
    workers.check()
    folder = claim(out, "attention", CARD, "Training has not finished.\n")
    with progress_bar() as bar:
        flown = workers.map(demonstrate, [(flight, seed) for flight in range(flights)])
        data = [samples for _, samples in sorted(bar.track(flown, flights, description="flying"))]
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

    names, rows = ("nodes", "weights"), ("nodes", "neighbours")
    export(network, torch.zeros(3, FEATURES), folder / MODEL, {"format": FORMAT}, names, rows)
    np.savez(
        folder / WEIGHTS, **{key: value.numpy() for key, value in network.state_dict().items()}
    )
    nodes, _, worths = held_out
    with torch.no_grad():
        card = _CARD.format(
            command=f"oeclbf train attention --flights {flights} --epochs {epochs} --seed {seed}",
            size=sum(parameter.numel() for parameter in network.parameters()),
            digest=digest(folder / MODEL),
            flights=flights,
            suites=", ".join(f"`{suite}`" for suite in dict.fromkeys(SUITES)),
            samples=len(training[0]),
            held_flights=kept_back,
            held_samples=len(nodes),
            curve="\n".join(curve),
            features=FEATURES,
            network=_captured(network.scores(nodes), held_out),
            nearest=_captured(-nodes[:, 1:, :2].norm(dim=-1), held_out),
            random=_captured(torch.rand(worths.shape), held_out),
        )
    (folder / CARD).write_text(card, encoding="utf-8")
    print(f"Model and card: {folder}\nTo use it, set attention_model: {folder.absolute() / MODEL}")


def _tensors(flights: Sequence[Demonstrations]) -> list[Tensor]:
    return [torch.from_numpy(np.concatenate(column)) for column in zip(*flights, strict=True)]


def _loss(network: GraphAttention, batch: Sequence[Tensor]) -> Tensor:
    """Cross-entropy to each scan's share of the worth. Moments with more at stake count more."""
    nodes, present, worths = batch
    logs = network.scores(nodes).masked_fill(~present, -1e4).log_softmax(-1)
    stakes = worths.sum(-1, keepdim=True).sqrt()
    return -(worths / stakes * logs).sum() / stakes.sum()


def _captured(scores: Tensor, batch: Sequence[Tensor]) -> float:
    """The worth of the scans that score highest, as a share of the best choice's."""
    _, present, worths = batch
    chosen = scores.masked_fill(~present, -torch.inf).topk(MOST_CHOSEN).indices
    return float((worths.gather(1, chosen).sum(1) / worths.topk(MOST_CHOSEN).values.sum(1)).mean())


_CARD = """\
# attention.onnx

A graph attention network that weighs a drone's neighbours, to choose whose scans it reads. It never
decides whom to avoid, so a poor model costs time and not safety.

| | |
|---|---|
| Command | `{command}` |
| Input `nodes` | float32 (1 + neighbours, {features}), for any number of neighbours; `describe` in `core/perception/attention.py` defines the features |
| Output `weights` | float32 (neighbours), summing to one |
| Size | {size} parameters; `attention.npz` holds them too |
| SHA-256 | `{digest}` |

## Data

{flights} simulated flights, in turn from the suites {suites}.
Each drone read one neighbour's scans, drawn at random. A scan's label is its worth: the cells that
it would change in the drone's memory, each weighted by its nearness to the drone's way ahead.
{samples} samples trained the network, and {held_samples} from the last {held_flights} flights were held out. No data
comes from real drones.

## Training

Adam on the cross-entropy between the weights and the scans' shares of the worth.

| Epoch | Training loss | Held-out loss |
|---|---|---|
{curve}

| A scan chosen by | Share of the best one's worth, held out |
|---|---|
| This network | {network:.2f} |
| Distance | {nearest:.2f} |
| Chance | {random:.2f} |
"""  # noqa: E501
