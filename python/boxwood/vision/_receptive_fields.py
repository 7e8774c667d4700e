"""Receptive fields, found by NaN propagation.

Sums, products, pools and activations all propagate NaN, whatever their weights. So a line of NaN pixels affects exactly
the cells that it can reach, along every branch of any architecture.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from boxwood import _core
from boxwood._api.messages import notice
from boxwood._core import InputError
from boxwood.vision._network import Network
from boxwood.vision._workers import Workers

_ROWS, _COLUMNS = 2, 3  # axes of a batch


def _find_affected_cells(
    network: Network, size: tuple[int, int], axis: int, lines: Sequence[int]
) -> list[list[list[bool]]]:
    """For each layer and each line of pixels: which lines of cells it turns into NaN."""
    inputs = network.to_inputs(np.zeros((len(lines), *size, 3), np.uint8))
    for image, line in zip(inputs, lines, strict=True):
        image.select(axis - 1, line).fill_(torch.nan)
    return [maps.sum((1, _ROWS + _COLUMNS - axis)).isnan().tolist() for maps in network.compute_feature_maps(inputs)]


def _compute_spans(network: Network, size: tuple[int, int], axis: int, workers: Workers) -> list[list[tuple[int, int]]]:
    """For each layer and each line of cells: the first line of pixels that it sees, and one past the last."""
    shards = workers.map_shards(
        partial(_find_affected_cells, network, size, axis), range(size[axis - _ROWS]), network.device
    )
    spans = []
    for name, *parts in zip(network.layers, *shards, strict=True):
        pixel_lines = [np.flatnonzero(lines) for lines in np.concatenate(parts).T]
        if not all(map(len, pixel_lines)):
            raise InputError(f"some cells of the layer {name!r} cannot be traced to any pixel; choose another layer")
        spans.append([(int(lines[0]), int(lines[-1]) + 1) for lines in pixel_lines])
    return spans


def trace_geometry(network: Network, size: tuple[int, int], workers: Workers) -> Any:
    """The network must be on the CPU: GPU convolutions work on tiles, and spread a NaN over a whole tile."""
    geometry = _core.Geometry(*size)
    zero_maps = network.compute_feature_maps(network.to_inputs(np.zeros((1, *size, 3), np.uint8)))
    sides = (_compute_spans(network, size, axis, workers) for axis in (_ROWS, _COLUMNS))
    for name, maps, rows, columns in zip(network.layers, zero_maps, *sides, strict=True):
        geometry.add_layer(name, maps.shape[1], rows, columns)
        if (0, size[0]) in rows and (0, size[1]) in columns:
            notice(f"cells of the layer {name!r} see the whole image, so its squares will be uninformative")
    geometry.check()
    return geometry
