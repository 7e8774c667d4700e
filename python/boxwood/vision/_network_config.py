"""The configuration that determines an explainer's networks, and the loading of models and weights."""

import copy
import hashlib
import json
import os
import re
import runpy
import sys
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path

import torch
from torch import nn

from boxwood import _core
from boxwood._core import InputError, OptionError
from boxwood.vision import _paper_cnn
from boxwood.vision._arrays import load_tensors, save_tensors
from boxwood.vision._network import Network

PAPER_MODEL, CUSTOM_MODEL = "paper", "own"
CONFIG_FILE = "network.json"
WEIGHTS_FILE = "network.npz"
_FORMAT = {"format": "boxwood-vision-network", "version": 1}

ModelSource = nn.Module | str


def is_pretrained(source: object) -> bool:
    return isinstance(source, str) and re.fullmatch(r"timm/\w[\w.-]*", source) is not None


def _load_pretrained(name: str) -> nn.Module:
    try:
        timm = import_module("timm")
    except ImportError as error:
        raise InputError(f"the model {name} needs timm; install it with pip install timm") from error
    try:
        model: nn.Module = timm.create_model(name.removeprefix("timm/"), pretrained=True, num_classes=0)
    except Exception as error:  # each version of the hub's client has errors of its own
        raise InputError(f"cannot load the model {name}: {error}") from error
    return model


def _load_from_file(source: str) -> object:
    file, _, name = source.rpartition(":")
    if not file.endswith(".py"):
        raise OptionError(f"model is {source!r}; expected 'timm/NAME', or 'FILE.py:NAME' for your own")
    if not os.path.isfile(file):
        raise InputError(f"there is no file {file!r}")
    sys.path.insert(0, directory := str(Path(file).resolve().parent))  # as when it is run as a script
    try:
        if (definition := runpy.run_path(file).get(name)) is None:
            raise InputError(f"{file!r} defines no {name!r}; name a model in it, or a function that returns one")
        return definition() if callable(definition) and not isinstance(definition, nn.Module) else definition
    finally:
        sys.path.remove(directory)


def load_module(source: ModelSource) -> nn.Module:
    """Load or copy the model onto the CPU. The caller's object is never returned."""
    if isinstance(source, str) and is_pretrained(source):
        return _load_pretrained(source)
    model = _load_from_file(source) if isinstance(source, str) else source
    if not isinstance(model, nn.Module) or isinstance(model, torch.jit.ScriptModule):
        raise OptionError(f"model is a {type(model).__name__}; expected a torch.nn.Module that is not scripted")
    return copy.deepcopy(model).cpu()


def hash_weights(model: nn.Module) -> str:
    digest = hashlib.sha256()
    for tensor in (*model.parameters(), *model.buffers()):
        digest.update(tensor.detach().float().numpy().tobytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class NetworkConfig:
    """Two fits with the same configuration share their networks."""

    model: str  # PAPER, OWN or the name of a pretrained model
    weights: str  # a fingerprint, unless the model is trained here
    layers: list[str]
    size: tuple[int, int]
    mean: list[float]
    std: list[float]
    map_side: int
    seed: int
    classes: list[str]
    pictures: str  # a fingerprint

    def describe_model(self) -> str:
        return {PAPER_MODEL: "the paper's CNN", CUSTOM_MODEL: "the given model"}.get(self.model, self.model)

    def build_network(self, model: nn.Module | None) -> Network:
        """Wrap `model` or, if it is None, an untrained instance of the paper's CNN."""
        if model is None:
            model = _paper_cnn.build(len(self.classes), self.size, self.seed)
        return Network(model, self.layers, self.mean, self.std, self.map_side)

    def save(self, directory: Path, files: list[str]) -> None:
        text = json.dumps(_FORMAT | asdict(self) | {"files": files}, indent=1)
        _core.write_bytes(directory / CONFIG_FILE, text.encode())


def load_config(directory: Path) -> tuple[NetworkConfig, list[str]]:
    """Return the configuration and the image file names."""
    path = directory / CONFIG_FILE
    try:
        document = json.loads(path.read_bytes())
        if {key: document.pop(key) for key in _FORMAT} != _FORMAT:
            raise InputError(f"{str(path)!r} is from a later version of boxwood, or from another program")
        files = document.pop("files")
        return NetworkConfig(**document | {"size": tuple(document["size"])}), files
    except InputError:
        raise
    except OSError as error:
        raise InputError(
            f"{str(directory)!r} is not an explainer: cannot read its {CONFIG_FILE} ({error.strerror})"
        ) from error
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise InputError(f"{str(path)!r} is damaged ({error}); fit the explainer again, in a new directory") from error


def save_weights(config: NetworkConfig, network: Network, directory: Path) -> None:
    """Save only the weights that boxwood trained: the paper's CNN, or a head."""
    head = dict(zip(("weight", "bias"), network.head or (), strict=False))
    save_tensors(directory / WEIGHTS_FILE, network.model.state_dict() if config.model == PAPER_MODEL else head)


def load_weights(config: NetworkConfig, network: Network, directory: Path) -> None:
    tensors = load_tensors(directory / WEIGHTS_FILE)
    try:
        if config.model == PAPER_MODEL:
            network.model.load_state_dict(tensors)
        elif tensors:
            network.head = tensors["weight"], tensors["bias"]
    except (RuntimeError, KeyError) as error:
        raise InputError(
            f"{str(directory / WEIGHTS_FILE)!r} does not match this explainer; fit it again, in a new directory"
        ) from error
