"""Wraps a PyTorch model to compute feature maps, predictions and Grad-CAM for images."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from boxwood._core import InputError, OptionError
from boxwood.vision._images import Pixels

_LUMA = (0.299, 0.587, 0.114)  # as in Pillow's mode "L"


class _MapsComplete(Exception):
    """Ends a forward pass at the last layer that is read."""


def _are_maps(output: Any) -> bool:
    return isinstance(output, torch.Tensor) and output.ndim == 4


class Network:
    """Takes ownership of `model`, and is thread-safe. `head`, if set, maps the model's outputs to class scores."""

    def __init__(
        self, model: nn.Module, layers: Sequence[str], mean: Sequence[float], std: Sequence[float], map_side: int
    ) -> None:
        self.model = model.float().eval().to(memory_format=torch.contiguous_format)
        self.head: tuple[torch.Tensor, torch.Tensor] | None = None
        self.device = torch.device("cpu")
        self.layers = list(layers)
        self._map_side = map_side
        first_convolution = next((layer for layer in model.modules() if isinstance(layer, nn.Conv2d)), None)
        self._is_grey = first_convolution is not None and first_convolution.in_channels == 1
        if self._is_grey and len(mean) + len(std) > 2:
            raise OptionError("the model takes greyscale images, so mean and std must be one number each")
        self._mean, self._std = (torch.tensor(values, dtype=torch.float32).view(-1, 1, 1) for values in (mean, std))
        self._thread_state = threading.local()
        for name, module in model.named_modules():
            if not isinstance(module, torch.jit.ScriptModule):
                module.register_forward_hook(partial(self._forward_hook, name))

    def move_to(self, device: torch.device) -> None:
        self.device = device
        self.model.to(device)
        self._mean, self._std = self._mean.to(device), self._std.to(device)

    def _forward_hook(self, name: str, module: nn.Module, _inputs: Any, output: Any) -> None:
        if listener := getattr(self._thread_state, "listener", None):
            listener(name, module, output)

    def _run(self, inputs: torch.Tensor, listener: Callable[[str, nn.Module, Any], None]) -> Any:
        self._thread_state.listener = listener
        try:
            return self.model(inputs)
        finally:
            self._thread_state.listener = None

    def to_inputs(self, pixels: Pixels) -> torch.Tensor:
        scaled = torch.from_numpy(pixels).to(self.device).permute(0, 3, 1, 2) / 255
        if self._is_grey:
            scaled = (scaled * scaled.new_tensor(_LUMA).view(3, 1, 1)).sum(1, keepdim=True)
        return scaled.sub_(self._mean).div_(self._std)

    def check(self, size: tuple[int, int]) -> None:
        """Check that the model accepts images of this size, and that each layer gives feature maps exactly once."""
        map_layers: list[str] = []
        with torch.no_grad():
            try:
                inputs = self.to_inputs(np.zeros((2, *size, 3), np.uint8))
                outputs = self._run(inputs, lambda name, _module, maps: map_layers.extend([name] * _are_maps(maps)))
            except (RuntimeError, ValueError, TypeError, AssertionError) as error:
                raise InputError(
                    f"the model fails on images of {size[0]} by {size[1]} pixels ({error}); set size to what it expects"
                ) from error
        if not isinstance(outputs, torch.Tensor) or outputs.shape[:1] != (2,):
            raise InputError("the model must return one tensor, with a row for each image; wrap it so that it does")
        usable = [name for name in map_layers if map_layers.count(name) == 1]
        shown = sorted(usable, key=lambda name: name.count("."))[:30]
        hint = f"layers that give feature maps once are {', '.join(shown)}" if shown else "the model has no such layer"
        if not self.layers:
            raise OptionError(f"name the layers to read; {hint}")
        for name in self.layers:
            if name not in usable:
                problem = (
                    f"runs {map_layers.count(name)} times for an image"
                    if name in map_layers
                    else "gives no feature maps"
                )
                raise OptionError(f"the layer {name!r} {problem}; {hint}")

    def compute_feature_maps(self, inputs: torch.Tensor) -> list[torch.Tensor]:
        """Return an (images, maps, rows, columns) tensor per layer. Maps above `map_side` are average-pooled."""
        maps_by_layer: dict[str, torch.Tensor] = {}

        def capture_maps(name: str, _module: nn.Module, maps: Any) -> None:
            if name in self.layers:
                sides = min(maps.shape[2], self._map_side), min(maps.shape[3], self._map_side)
                # A copy, since the next layer may work in place.
                maps_by_layer[name] = (
                    maps.clone() if sides == maps.shape[2:] else nn.functional.adaptive_avg_pool2d(maps, sides)
                )
                if len(maps_by_layer) == len(self.layers):
                    raise _MapsComplete

        with torch.no_grad(), suppress(_MapsComplete):
            self._run(inputs, capture_maps)
        return [maps_by_layer[name] for name in self.layers]

    def compute_map_values(self, pixels: Pixels) -> NDArray[np.float32]:
        """Return one row per image, with the cells of all its feature maps."""
        return (
            torch.cat([maps.flatten(1) for maps in self.compute_feature_maps(self.to_inputs(pixels))], 1).cpu().numpy()
        )

    def compute_outputs(self, pixels: Pixels) -> torch.Tensor:
        """Return the model's outputs before `head`, with one row per image."""
        with torch.no_grad():
            return self._flatten_outputs(self.model(self.to_inputs(pixels)))

    @staticmethod
    def _flatten_outputs(outputs: torch.Tensor) -> torch.Tensor:
        return (outputs.mean((2, 3)) if outputs.ndim == 4 else outputs.reshape(len(outputs), -1)).cpu()

    def to_scores(self, outputs: torch.Tensor) -> torch.Tensor:
        return outputs if self.head is None else nn.functional.linear(outputs, *self.head)

    def predict_with_heatmap(self, image: Pixels) -> tuple[int, NDArray[np.float32]]:
        """Return the predicted class and its Grad-CAM heatmap, with a value from 0 to 1 for each pixel."""
        last: list[torch.Tensor] = []

        def capture_maps(_name: str, module: nn.Module, maps: Any) -> None:
            is_leaf_module = next(module.children(), None) is None and "Pool" not in type(module).__name__
            if _are_maps(maps) and maps.requires_grad and maps[0, 0].numel() > 1 and (is_leaf_module or not last):
                last[:] = [maps]

        with torch.enable_grad():
            scores = self.to_scores(
                self._flatten_outputs(self._run(self.to_inputs(image[None]).requires_grad_(), capture_maps))
            )[0]
            prediction = int(scores.argmax())
            if not last or not scores.requires_grad:
                return prediction, np.zeros(image.shape[:2], np.float32)
            (gradients,) = torch.autograd.grad(scores[prediction], last, materialize_grads=True)
        heat = (gradients.mean((2, 3), keepdim=True) * last[0].detach()).sum(1, keepdim=True).relu()
        heat = nn.functional.interpolate(heat / heat.max().clamp(min=1e-30), image.shape[:2], mode="bilinear")
        return prediction, heat[0, 0].cpu().numpy()
