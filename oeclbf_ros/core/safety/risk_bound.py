"""Theorem 1 of the OE-CLBF paper. Nothing in flight relies on it; docs/safety.md says why."""

import math


def risk_bound(
    samples: int, margin: float, feature_norm: float = 1.0, alpha: float = 0.05
) -> float | None:
    """The risk of leaving the learnt safe set before the next scan, with confidence 1 - alpha.

    `margin` is the SVM's, in feature space, where a Gaussian kernel has norm 1. Above 1 the bound
    says nothing. None if there are too few samples for the formula to hold at all.
    """
    if samples < 1 or not 0 < margin <= feature_norm or not 0 < alpha < 1:
        raise ValueError("samples must be 1 or more, 0 < margin <= feature_norm, 0 < alpha < 1")
    kappa = math.ceil((8 * feature_norm / margin) ** 2)
    if kappa >= 8 * math.e * samples:
        return None
    capacity = kappa * math.log2(8 * math.e * samples / kappa) * math.log2(32 * samples)
    return (capacity + math.log(samples**2 / alpha)) / samples
