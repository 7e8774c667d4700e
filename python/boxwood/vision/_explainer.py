"""The `Explainer` class and `load`."""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boxwood import _core
from boxwood._api.arguments import validate_arguments, validate_threads
from boxwood._api.options import validate_count
from boxwood._api.results import Result
from boxwood._api.rule_set import RuleSet
from boxwood._core import InputError, OptionError
from boxwood.vision._explanation import ExplainedImage, PictureExplanation
from boxwood.vision._image_directory import escape_file_name
from boxwood.vision._images import ImageFile, ImageSource, read_image
from boxwood.vision._network import Network
from boxwood.vision._network_config import (
    PAPER_MODEL,
    ModelSource,
    NetworkConfig,
    hash_weights,
    is_pretrained,
    load_config,
    load_module,
    load_weights,
)
from boxwood.vision._workers import Workers, select_device, start_workers

_MAX_BATCH_VALUE_COUNT = 2**26


def make_feature_map_callback(
    network: Callable[[], Network], images: ImageFile, workers: Workers
) -> Callable[[int, int], NDArray[np.float32]]:
    """Return a callback for the core that computes the feature maps of the stored images in [`begin`, `end`)."""

    def compute_maps(begin: int, end: int) -> NDArray[np.float32]:
        loaded = network()
        shards = workers.map_shards(
            lambda shard: loaded.compute_map_values(images.read(shard)), range(begin, end), loaded.device
        )
        return np.concatenate(shards)

    return compute_maps


class Explainer(Result):
    """Rules for an image classifier. Print it to see the top rules, and their metrics beside the network's.

    Attributes:
        classes: The class names, sorted.
        files: The name of each image that it was fitted to, by index.
        rules: The top rules, over the outputs of the feature maps' networks.
        summary: The printed metrics, as fractions.
    """

    def __init__(
        self, core: Any, directory: Path, config: NetworkConfig, files: list[str], network: Network | None
    ) -> None:
        self._core = core
        self._directory = directory
        self._config = config
        self._loaded_network = network
        self._images = ImageFile(directory, config.size)
        self.classes = config.classes
        self.files = files
        self.rules = RuleSet(core.rules)
        self.summary: dict[str, Any] = json.loads(core.summary_json())

    def __str__(self) -> str:
        return str(self._core.text()).rstrip("\n")

    def _get_network(self) -> Network:
        if self._loaded_network is None:
            if self._config.model != PAPER_MODEL and not is_pretrained(self._config.model):
                raise OptionError(
                    "this explainer was fitted to your own model, and contains no code; "
                    "pass the model again, with model= or --model"
                )
            source = None if self._config.model == PAPER_MODEL else self._config.model
            self._loaded_network = _restore_network(self._config, source, self._directory)
        return self._loaded_network

    def predict(self, pictures: Iterable[ImageSource], *, threads: int | None = None) -> NDArray[np.str_]:
        """Predict the class of each image with the rules."""
        is_single = isinstance(pictures, str | os.PathLike | Image.Image) or getattr(pictures, "shape", ())[2:] in [
            (3,),
            (4,),
        ]
        if is_single:
            raise OptionError("predict takes a list of images; for one, pass [image]")
        sources, network, threads = list(pictures), self._get_network(), validate_threads(threads)
        batch_size = 32 * min(max(1, _MAX_BATCH_VALUE_COUNT // (32 * self._core.values_per_image)), 8)

        def compute_values(shard: list[ImageSource]) -> NDArray[np.float32]:
            return network.compute_map_values(np.stack([read_image(image, self._config.size) for image in shard]))

        predictions: list[float] = []
        with start_workers(threads) as workers:
            for start in range(0, len(sources), batch_size):
                workers.report(f"predicting image {start + 1:,} of {len(sources):,}")
                values = np.concatenate(
                    workers.map_shards(compute_values, sources[start : start + batch_size], network.device)
                )
                predictions += self._core.predict(self._directory, values, threads)
        return np.array(self.classes)[np.array(predictions, int)]

    def explain(self, picture: ImageSource, *, threads: int | None = None) -> PictureExplanation:
        """Explain an image by the top rule that fires, the lower rules behind it, and their receptive fields.

        `picture` is a path, a Pillow image or a uint8 array. Lower rules are extracted on first use, and then cached.
        """
        pixels, network, threads = (
            read_image(picture, self._config.size),
            self._get_network(),
            validate_threads(threads),
        )
        name = escape_file_name(Path(picture).name) if isinstance(picture, str | os.PathLike) else "The image"
        with start_workers(threads) as workers:
            maps = make_feature_map_callback(self._get_network, self._images, workers)
            core = self._core.explain_image(self._directory, maps, network.compute_map_values(pixels[None]), threads)
            subject = ExplainedImage(name, pixels, *network.predict_with_heatmap(pixels))
        return PictureExplanation(self._core, core, self._images, subject)

    def explain_rule(self, number: int, *, threads: int | None = None) -> PictureExplanation:
        """Illustrate a top rule by the training patches that satisfy it most clearly. Rules count from 1."""
        with start_workers(threads := validate_threads(threads)) as workers:
            maps = make_feature_map_callback(self._get_network, self._images, workers)
            core = self._core.explain_rule(self._directory, maps, validate_count("number", number), threads)
        return PictureExplanation(self._core, core, self._images, None)


def _restore_network(config: NetworkConfig, source: ModelSource | None, directory: Path) -> Network:
    model = None if source is None else load_module(source)
    if model is not None and hash_weights(model) != config.weights:
        raise InputError(
            f"the model's weights are not those of {config.describe_model()} that {str(directory)!r} was fitted to; "
            "load those weights, or fit a new explainer"
        )
    network = config.build_network(model)
    network.check(config.size)
    load_weights(config, network, directory)
    network.move_to(select_device())
    return network


@validate_arguments
def load(path: str | os.PathLike[str], model: ModelSource | None = None) -> Explainer:
    """Load the explainer that `fit` saved in `path`. If it was fitted to your own model, pass that as `model`."""
    directory = Path(path).absolute()
    config, files = load_config(directory)
    core = _core.load_explainer(directory)
    if (config.classes, config.size) != (core.classes, core.size):
        raise InputError(
            f"the files in {str(directory)!r} are from different fits; fit the explainer again, in a new directory"
        )
    return Explainer(
        core, directory, config, files, None if model is None else _restore_network(config, model, directory)
    )
