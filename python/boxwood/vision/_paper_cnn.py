"""The convolutional network of Bologna (2023), and its training."""

from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from boxwood._core import OptionError
from boxwood.vision._arrays import load_tensors, save_tensors
from boxwood.vision._first_level import FirstLevel
from boxwood.vision._images import ImageFile
from boxwood.vision._network import Network
from boxwood.vision._workers import Workers

LAYERS = ["level1", "level2", "level3", "level4"]
_MIN_SIDE = 92  # the receptive field of one cell of the last level
_MAX_EPOCH_COUNT = 100
_PATIENCE = 10
_BATCH_SIZE = 32
_NEGLIGIBLE_LOSS = 0.02  # on an easy task the loss never stops decreasing


def build(class_count: int, size: tuple[int, int], seed: int) -> nn.Module:
    if min(size) < _MIN_SIDE:
        raise OptionError(f"the paper's CNN needs a size of at least {_MIN_SIDE}; smaller images are enlarged")
    rows, columns = ((side - _MIN_SIDE) // 32 + 1 for side in size)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        # Pooling before the ReLU gives the same maps faster. Grad-CAM needs the last level's in the paper's order.
        model = nn.Sequential(
            OrderedDict(
                level1=FirstLevel(32),
                level2=nn.Sequential(nn.Conv2d(32, 32, 3), nn.MaxPool2d(2), nn.ReLU()),
                level3=nn.Sequential(nn.Conv2d(32, 32, 3), nn.MaxPool2d(2), nn.ReLU()),
                level4=nn.Sequential(nn.Conv2d(32, 32, 3), nn.ReLU(), nn.MaxPool2d(2)),
                dense=nn.Sequential(
                    nn.Flatten(),
                    nn.Linear(32 * rows * columns, 128),
                    nn.Sigmoid(),
                    nn.Linear(128, 64),
                    nn.Sigmoid(),
                    nn.Linear(64, class_count),
                ),
            )
        )
        for layer in model.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)
    return model


class _TrainingState:
    """The training state, which is checkpointed after each epoch so that a later run can resume."""

    def __init__(self, model: nn.Module) -> None:
        self.model = model
        self.adam = torch.optim.Adam(model.parameters(), lr=0.001)
        self.best: dict[str, torch.Tensor] = {}
        self.losses: list[float] = []

    def end_epoch(self, loss: float) -> None:
        if not self.losses or loss < min(self.losses):
            self.best = {name: weights.clone() for name, weights in self.model.state_dict().items()}
        self.losses.append(loss)

    def is_finished(self) -> bool:
        if not self.losses:
            return False
        idle_epochs = len(self.losses) - 1 - int(np.argmin(self.losses))
        return len(self.losses) >= _MAX_EPOCH_COUNT or idle_epochs >= _PATIENCE or self.losses[-1] < _NEGLIGIBLE_LOSS

    def save(self, path: Path) -> None:
        groups = {"model": self.model.state_dict(), "best": self.best, **self.adam.state_dict()["state"]}
        tensors = {f"{group}/{name}": tensor for group, values in groups.items() for name, tensor in values.items()}
        save_tensors(path, tensors | {"tuning/losses": torch.tensor(self.losses, dtype=torch.float64)})

    def load(self, path: Path) -> None:
        groups: dict[str, dict[str, torch.Tensor]] = {}
        for key, tensor in load_tensors(path).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = tensor
        self.model.load_state_dict(groups.pop("model"))
        self.best, self.losses = groups.pop("best"), groups.pop("tuning")["losses"].tolist()
        self.adam.load_state_dict(
            self.adam.state_dict() | {"state": {int(index): values for index, values in groups.items()}}
        )


def train(
    network: Network,
    images: ImageFile,
    labels: Sequence[int],
    dataset: Any,
    seed: int,
    checkpoint: Path,
    workers: Workers,
) -> None:
    """Train the network, and keep the weights of the epoch with the lowest validation loss."""
    validation_indices: list[int] = dataset.validation
    fit_indices = np.setdiff1d(dataset.training, validation_indices)
    targets = torch.tensor(labels, device=network.device)
    parameters = list(network.model.parameters())
    training = _TrainingState(network.model)
    if checkpoint.exists():
        training.load(checkpoint)

    def compute_loss(indices: list[int]) -> torch.Tensor:
        scores = network.model(network.to_inputs(images.read(indices)))
        return nn.functional.cross_entropy(scores, targets[indices], reduction="sum")

    def compute_gradient(indices: list[int]) -> tuple[torch.Tensor, ...]:
        with torch.enable_grad():
            return torch.autograd.grad(compute_loss(indices), parameters)

    while not training.is_finished():
        epoch = len(training.losses)
        order = np.random.default_rng([seed, epoch]).permutation(fit_indices).tolist()
        best_loss_text = f"; the lowest validation loss is {min(training.losses):.3f}" if epoch else ""
        for start in range(0, len(order), _BATCH_SIZE):
            workers.report(f"training the CNN, epoch {epoch + 1} of at most {_MAX_EPOCH_COUNT}{best_loss_text}")
            batch = order[start : start + _BATCH_SIZE]
            gradients = workers.map_shards(compute_gradient, batch, network.device)
            for parameter, *shard_gradients in zip(parameters, *gradients, strict=True):
                parameter.grad = sum(shard_gradients) / len(batch)
            training.adam.step()
        losses = workers.map_shards(
            torch.no_grad()(lambda shard: compute_loss(shard).item()), validation_indices, network.device
        )
        training.end_epoch(sum(losses) / len(validation_indices))
        training.save(checkpoint)
    network.model.load_state_dict(training.best)
