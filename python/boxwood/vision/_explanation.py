"""The explanation of an image or of a rule, as text, a dictionary, PNG and HTML."""

import base64
import io
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boxwood import _core
from boxwood._api.arguments import validate_methods
from boxwood._core import OptionError
from boxwood.vision._images import ImageFile, Pixels
from boxwood.vision._render import format_patch_name, overlay_heatmap, render_explanation


class ExplainedImage(NamedTuple):
    """The image being explained."""

    name: str
    pixels: Pixels
    network_prediction: int
    heat: NDArray[np.float32]


def check_output(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".png", ".html", ".htm"):
        raise OptionError(f"cannot save {os.fspath(path)!r}; the name must end in .png or .html")


def _encode_png(image: Image.Image) -> bytes:
    image.save(content := io.BytesIO(), "PNG")
    return content.getvalue()


@validate_methods
class PictureExplanation:
    """An explanation of an image or a rule. Print it, or `save` it to see the squares; a notebook renders it.

    Attributes:
        heat: Grad-CAM for the network's prediction, from 0 to 1 for each pixel. None if a rule is explained.
    """

    def __init__(self, explainer: Any, core: Any, image_file: ImageFile, subject: ExplainedImage | None) -> None:
        self._explainer = explainer
        self._core = core
        self._image_file = image_file
        self._subject = subject
        self._core_subject = None if subject is None else _core.ExplainedImage(subject.name, subject.network_prediction)
        self.heat = None if subject is None else subject.heat

    def __str__(self) -> str:
        return str(self._explainer.explanation_text(self._core, self._core_subject)).rstrip("\n")

    __repr__ = __str__

    def _repr_png_(self) -> bytes:
        return _encode_png(self.to_image())

    def to_dict(self) -> dict[str, Any]:
        """Return the rule, and its `conditions` with their `squares`. The manual lists the keys."""
        return dict(json.loads(self._explainer.explanation_json(self._core, self._core_subject)))

    def _iter_images(self) -> Iterator[tuple[str, Image.Image]]:
        """Yield the named images to display. Training images are cropped to the part that is shown."""

        def read_stored(index: int) -> Image.Image:
            return Image.fromarray(self._image_file.read([index])[0])

        if self._subject is not None:
            yield "picture", Image.fromarray(self._subject.pixels)
            yield "heat", overlay_heatmap(self._subject.pixels, self._subject.heat)
        for condition in self.to_dict()["conditions"]:
            if condition["example"] is not None and condition["squares"]:
                yield str(condition["example"]), read_stored(condition["example"])
            for square in condition["squares"]:
                for index in square["clearest"] + square["opposite"]:
                    yield format_patch_name(index, square), read_stored(index).crop(square["box"])

    def to_image(self) -> Image.Image:
        return render_explanation(self.to_dict(), dict(self._iter_images()))

    def to_html(self) -> str:
        """Return a self-contained HTML page."""
        urls = {
            name: "data:image/png;base64," + base64.b64encode(_encode_png(image)).decode()
            for name, image in self._iter_images()
        }
        return str(self._explainer.explanation_page(self._core, self._core_subject, urls))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save as an image if `path` ends in .png, or as a page if it ends in .html."""
        check_output(path)
        is_png = Path(path).suffix.lower() == ".png"
        _core.write_bytes(path, _encode_png(self.to_image()) if is_png else self.to_html().encode())
