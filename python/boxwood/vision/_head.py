"""Class scores from a model that has no output for each class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

_PENALTIES = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)


def make_binary_head(outputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return a head for a single output that scores the second class: a probability if in [0, 1], else a logit."""
    threshold = 0.5 if outputs.min() >= 0 and outputs.max() <= 1 else 0.0
    return torch.tensor([[-1.0], [1.0]]), torch.tensor([threshold, -threshold])


def fit_head(
    outputs: torch.Tensor, labels: Sequence[int], class_count: int, dataset: Any
) -> tuple[torch.Tensor, torch.Tensor]:
    """Fit a logistic regression, choosing its penalty on the validation images. Return its weights and biases."""
    targets, fit_indices = torch.tensor(labels), np.setdiff1d(dataset.training, dataset.validation).tolist()
    mean, std = outputs[fit_indices].mean(0), outputs[fit_indices].std(0)
    std[std == 0] = 1
    standardized = (outputs - mean) / std
    weights = torch.zeros(class_count, outputs.shape[1], requires_grad=True)
    biases = torch.zeros(class_count, requires_grad=True)

    def compute_loss(indices: list[int]) -> torch.Tensor:
        return nn.functional.cross_entropy(
            nn.functional.linear(standardized[indices], weights, biases), targets[indices]
        )

    def fit_and_validate(penalty: float, indices: list[int]) -> float:
        def objective() -> torch.Tensor:
            loss = compute_loss(indices) + penalty / 2 * weights.square().sum()
            weights.grad, biases.grad = torch.autograd.grad(loss, [weights, biases])
            return loss

        solver: Any = torch.optim.LBFGS([weights, biases], max_iter=100, line_search_fn="strong_wolfe")
        solver.step(objective)
        return float(compute_loss(dataset.validation).detach())

    fit_and_validate(min(_PENALTIES, key=lambda penalty: fit_and_validate(penalty, fit_indices)), dataset.training)
    scaled = weights.detach() / std
    return scaled, biases.detach() - scaled @ mean
