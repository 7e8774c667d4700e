"""Fitting an explainer to a directory of images."""

import math
import os
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Literal

import torch
from torch import nn

from boxwood import _core
from boxwood._api.arguments import validate_arguments
from boxwood._api.messages import notice
from boxwood._api.options import set_options, to_list, validate_count, validate_number
from boxwood._core import InputError, OptionError
from boxwood.vision import _paper_cnn
from boxwood.vision._explainer import Explainer, make_feature_map_callback
from boxwood.vision._head import fit_head, make_binary_head
from boxwood.vision._image_directory import ImageIndex, index_images
from boxwood.vision._images import ImageFile, read_image
from boxwood.vision._network import Network
from boxwood.vision._network_config import (
    CONFIG_FILE,
    CUSTOM_MODEL,
    PAPER_MODEL,
    WEIGHTS_FILE,
    ModelSource,
    NetworkConfig,
    hash_weights,
    is_pretrained,
    load_config,
    load_module,
    load_weights,
    save_weights,
)
from boxwood.vision._receptive_fields import trace_geometry
from boxwood.vision._workers import Workers, select_device, start_workers

_CHECKPOINT_FILE = "training.npz"
_IMAGE_FILE = _core.IMAGE_FILE
_RESNET_STAGES = ["layer1", "layer2"]
_MAX_SIDE = _core.MAX_SIDE
_BATCH_SIZE = 64


def _validate_size(size: Any) -> tuple[int, int]:
    sides = [validate_count("size", side) for side in to_list(size)]
    if len(sides) not in (1, 2) or not all(1 <= side <= _MAX_SIDE for side in sides):
        raise OptionError(f"size is {size!r}; expected a side, or a height and a width, from 1 to {_MAX_SIDE:,}")
    return sides[0], sides[-1]


def _validate_channel_values(name: str, argument: Any, lower_bound: float) -> list[float]:
    values = [validate_number(name, value) for value in to_list(argument)]
    if len(values) not in (1, 3) or not all(lower_bound < value < math.inf for value in values):
        raise OptionError(f"{name} is {argument!r}; expected one number, or one each for red, green and blue")
    return values


def _make_config(
    source: ModelSource | None, model: nn.Module | None, image_index: ImageIndex, seed: int, **specified: Any
) -> NetworkConfig:
    defaults: dict[str, Any] = {"layers": _paper_cnn.LAYERS, "size": 224, "mean": 0, "std": 1, "map_side": 56}
    if model is not None:
        is_resnet = set(_RESNET_STAGES) <= dict(model.named_children()).keys()
        defaults |= {"layers": _RESNET_STAGES if is_resnet else [], "map_side": 7}
        if settings := getattr(model, "pretrained_cfg", None):  # timm's
            defaults |= {"size": settings["input_size"][1:], "mean": settings["mean"], "std": settings["std"]}
    resolved = defaults | {name: value for name, value in specified.items() if value is not None}
    if not 1 <= validate_count("map_side", resolved["map_side"]) <= 100:
        raise OptionError(f"map_side is {resolved['map_side']}; expected an integer from 1 to 100")
    return NetworkConfig(
        model=PAPER_MODEL if model is None else str(source) if is_pretrained(source) else CUSTOM_MODEL,
        weights="" if model is None else hash_weights(model),
        layers=list(dict.fromkeys(map(str, to_list(resolved["layers"])))),
        size=_validate_size(resolved["size"]),
        mean=_validate_channel_values("mean", resolved["mean"], -math.inf),
        std=_validate_channel_values("std", resolved["std"], 0),
        map_side=int(resolved["map_side"]),
        seed=seed,
        classes=image_index.classes,
        pictures=image_index.compute_fingerprint(),
    )


def _can_resume(directory: Path, config: NetworkConfig) -> bool:
    """Whether `directory` contains a fit with this configuration. Any other contents raise an `InputError`."""
    if (directory / CONFIG_FILE).exists():
        saved = asdict(load_config(directory)[0])
        if differences := [name for name, value in asdict(config).items() if value != saved[name]]:
            raise InputError(
                f"{str(directory)!r} contains another fit, which differs in its {', '.join(differences)}; "
                "choose a new directory, or remove this one"
            )
        return True
    if directory.exists() and (
        directory.is_file() or {entry.name for entry in directory.glob("[!.]*")} - {_IMAGE_FILE}
    ):
        raise InputError(f"{str(directory)!r} exists and is not an explainer; choose a new directory")
    return False


def _store_images(image_index: ImageIndex, config: NetworkConfig, images: ImageFile, workers: Workers) -> None:
    for start in range(len(images), len(image_index.paths), _BATCH_SIZE):
        workers.report(f"reading image {start + 1:,} of {len(image_index.paths):,}")
        paths = image_index.paths[start : start + _BATCH_SIZE]
        for index, pixels in enumerate(workers.pool.map(partial(read_image, size=config.size), paths), start):
            images.write(index, pixels)


def _compute_outputs(network: Network, images: ImageFile, indices: Sequence[int], workers: Workers) -> torch.Tensor:
    parts = []
    for start in range(0, len(indices), _BATCH_SIZE):
        workers.report(f"running the network on image {start + 1:,} of {len(indices):,}")
        batch = indices[start : start + _BATCH_SIZE]
        parts.append(
            torch.cat(
                workers.map_shards(lambda shard: network.compute_outputs(images.read(shard)), batch, network.device)
            )
        )
    if not (outputs := torch.cat(parts)).isfinite().all():
        raise InputError("the model returns values that are not finite; check its weights")
    return outputs


def _train_network(
    config: NetworkConfig, network: Network, directory: Path, labels: list[int], dataset: Any, workers: Workers
) -> torch.Tensor:
    """Train or load the weights that give the network one score per class. Return its outputs for the test images."""
    images, class_count = ImageFile(directory, config.size), len(config.classes)
    if (directory / WEIGHTS_FILE).exists():
        load_weights(config, network, directory)
        return _compute_outputs(network, images, dataset.test, workers)
    if config.model == PAPER_MODEL:
        _paper_cnn.train(network, images, labels, dataset, config.seed, directory / _CHECKPOINT_FILE, workers)
    outputs = _compute_outputs(network, images, dataset.test, workers)
    if outputs.shape[1] == 1 and class_count == 2:
        network.head = make_binary_head(outputs)
    elif outputs.shape[1] != class_count or is_pretrained(config.model):
        notice(f"the model has {outputs.shape[1]:,} outputs, so a linear layer maps them to {class_count:,} classes")
        all_outputs = outputs.new_empty(len(labels), outputs.shape[1])
        all_outputs[dataset.test] = outputs
        all_outputs[dataset.training] = _compute_outputs(network, images, dataset.training, workers)
        network.head = fit_head(all_outputs, labels, class_count, dataset)
    save_weights(config, network, directory)
    (directory / _CHECKPOINT_FILE).unlink(missing_ok=True)
    return outputs


@validate_arguments
def fit(
    pictures: str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    test: str | os.PathLike[str] | None = None,
    model: ModelSource | None = None,
    layers: str | Sequence[str] | None = None,
    size: int | tuple[int, int] | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    map_side: int | None = None,
    method: Literal["compact", "dimlp"] = "compact",
    lower_method: Literal["compact", "dimlp"] | None = None,
    max_rules: int | None = None,
    dct: bool = False,
    pixels: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> Explainer:
    """Fit rules to the feature maps of an image classifier, and save them.

    Args:
        pictures: A directory with one subdirectory of images per class.
        path: Output directory. Repeating an interrupted call resumes it. A call that differs only in the arguments from
            `method` to `pixels` keeps the networks, and replaces the rules.
        test: A directory of test images, laid out like `pictures`. By default, a fifth of the images is held out.
        model: A PyTorch module, with an output for each class in the order of their names; "FILE.py:NAME", for a module
            or a function that returns one; or "timm/NAME". By default, the paper's CNN is trained.
        layers: The modules whose outputs are read, by name. For a ResNet, the default is its first two stages.
        size: The side, or the height and width, that images are resized to; by default 224, or a timm model's input
            size.
        mean: Subtracted from pixels scaled to [0, 1]; one value, or one per channel. By default 0, or the timm model's.
        std: Divides the pixels after `mean` is subtracted; by default 1, or the timm model's.
        map_side: Larger maps are average-pooled to this many rows and columns; by default 7, or 56 for the paper's CNN.
        method: Extraction method for the top rules. "dimlp" is the method of the papers.
        lower_method: Extraction method for the lower rules; by default `method`.
        max_rules: Maximum number of top rules, for "compact".
        dct: Also try all maps in one network, after a discrete cosine transform.
        pixels: Also try rules on the pixels of the top rules' squares.
        seed: The same seed gives the same result on the same kind of processor or GPU.
        threads: Number of threads; by default one per core.
    """
    options, seed = _core.FitOptions(), validate_count("seed", seed)
    set_options(
        options, method=method, lower_method=lower_method, max_rules=max_rules, dct=dct, pixels=pixels, seed=seed
    )
    options.validate()
    directory, image_index = Path(path).absolute(), index_images(Path(pictures), None if test is None else Path(test))
    dataset = _core.split_images(image_index.classes, image_index.labels, image_index.test_count, seed)
    module = None if model is None else load_module(model)
    config = _make_config(
        model, module, image_index, seed, layers=layers, size=size, mean=mean, std=std, map_side=map_side
    )
    is_resumed, network = _can_resume(directory, config), config.build_network(module)
    with start_workers(threads) as workers:
        network.check(config.size)
        geometry = trace_geometry(network, config.size, workers)
        network.move_to(select_device())
        if not is_resumed:
            (directory / _IMAGE_FILE).unlink(missing_ok=True)
        stored = ImageFile(directory, config.size)
        _store_images(image_index, config, stored, workers)
        config.save(directory, image_index.names)
        predictions = (
            network.to_scores(_train_network(config, network, directory, image_index.labels, dataset, workers))
            .argmax(1)
            .tolist()
        )
        maps = make_feature_map_callback(lambda: network, stored, workers)
        core = _core.fit_explainer(
            directory, geometry, dataset, config.describe_model(), maps, predictions, options, threads
        )
    return Explainer(core, directory, config, image_index.names, network)
