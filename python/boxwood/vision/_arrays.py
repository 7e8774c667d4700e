"""Named tensors in NumPy's .npz format, which needs no pickle."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from boxwood import _core
from boxwood._core import InputError


def save_tensors(path: Path, tensors: Mapping[str, torch.Tensor]) -> None:
    arrays: dict[str, Any] = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
    np.savez(content := io.BytesIO(), **arrays)
    _core.write_bytes(path, content.getvalue())


def load_tensors(path: Path) -> dict[str, torch.Tensor]:
    try:
        with path.open("rb") as file:
            return {name: torch.from_numpy(array) for name, array in np.load(file, allow_pickle=False).items()}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {str(path)!r} ({error}); fit the explainer again, in a new directory") from error
