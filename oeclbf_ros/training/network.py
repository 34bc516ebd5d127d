"""The graph attention network, in PyTorch."""

from torch import Tensor, nn

from oeclbf_ros.core.perception.attention import FEATURES

WIDTH = 32


class GraphAttention(nn.Module):
    """One attention layer over a drone (node 0) and its neighbours.

    The score a(H x_i, H x_j) has its non-linearity inside, as in GATv2 (Brody et al., 2022);
    without that, every drone would rank the same neighbours alike.
    """

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(FEATURES, WIDTH), nn.ReLU())
        self.query = nn.Linear(WIDTH, WIDTH)
        self.key = nn.Linear(WIDTH, WIDTH, bias=False)
        self.score = nn.Linear(WIDTH, 1, bias=False)

    def scores(self, nodes: Tensor) -> Tensor:
        embedded = self.embed(nodes)
        mixed = self.query(embedded[..., :1, :]) + self.key(embedded[..., 1:, :])
        scores: Tensor = self.score(nn.functional.leaky_relu(mixed, 0.2))
        return scores.squeeze(-1)

    def forward(self, nodes: Tensor) -> Tensor:
        """The neighbours' weights."""
        return self.scores(nodes).softmax(-1)
