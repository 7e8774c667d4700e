"""Synthetic images with a planted shape, and a small network for them."""

import runpy

import numpy as np
import torch
from repository_paths import EXAMPLES_DIRECTORY
from torch import nn

_script = runpy.run_path(str(EXAMPLES_DIRECTORY / "make_tiles.py"))
make_tiles, FLAWS = _script["make_tiles"], _script["FLAWS"]


class SmallNet(nn.Module):
    """A network with padding, strides and a skip connection. Its weights are random, independent of the shapes."""

    def __init__(self, outputs=16, maps=4, channels=3, seed=0):
        super().__init__()
        self.early = nn.Sequential(nn.Conv2d(channels, maps, 3, stride=2, padding=1), nn.Tanh())
        self.branch = nn.Conv2d(maps, maps, 3, padding=1)
        self.late = nn.AvgPool2d(2)
        self.act = nn.ReLU(inplace=True)
        self.top = nn.Sequential(nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(16 * maps, outputs))
        rng = np.random.RandomState(seed)
        for weights in self.parameters():
            weights.data = torch.tensor(rng.normal(0, 0.25, weights.shape), dtype=torch.float32)

    def forward(self, images):
        maps = self.early(images)
        return self.top(self.act(self.late(maps + self.branch(self.act(maps)))))


SMALL_NET_OPTIONS = {"layers": ["early", "late"], "size": 48, "map_side": 14, "mean": 0.7, "std": 0.3}
