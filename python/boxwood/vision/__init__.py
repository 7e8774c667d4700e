"""Rules for image classifiers, drawn on the image. It needs the extra `vision`."""

from importlib.util import find_spec

if not (find_spec("torch") and find_spec("PIL")):
    raise ImportError(
        "boxwood vision needs PyTorch and Pillow; install them with pip install '.[vision]' in boxwood's checkout"
    )

from boxwood.vision._explainer import Explainer, load
from boxwood.vision._explanation import PictureExplanation
from boxwood.vision._fit import fit

__all__ = ["Explainer", "PictureExplanation", "fit", "load"]
