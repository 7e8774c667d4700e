"""Finds the images in a directory with one subdirectory per class."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from boxwood._api.messages import notice
from boxwood._core import InputError
from boxwood.vision._images import FORMATS

_TRAINING_NAMES = ("train", "training")
_TEST_NAMES = ("test", "testing", "val", "valid", "validation")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")


@dataclass
class ImageIndex:
    """The image files and their labels: training images first, followed by any test images."""

    classes: list[str]
    paths: list[Path] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)
    test_count: int = 0

    def compute_fingerprint(self) -> str:
        fields = (self.classes, self.labels, self.digests, self.test_count)
        return hashlib.sha256(ascii(fields).encode()).hexdigest()


def escape_file_name(name: str) -> str:
    """Escape the bytes of a file name that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _list_entries(directory: Path) -> list[Path]:
    return sorted(
        entry for entry in directory.iterdir() if entry.name[0] != "." and entry.name.casefold() not in _SYSTEM_FILES
    )


def _list_subdirectories(directory: Path) -> list[Path]:
    subdirectories = [entry for entry in _list_entries(directory) if entry.is_dir()]
    if not subdirectories:
        raise InputError(f"{str(directory)!r} has no subdirectories; expected one subdirectory of images per class")
    return subdirectories


def _list_files(directory: Path, ancestors: frozenset[Path] = frozenset()) -> list[Path]:
    if directory.resolve() in ancestors:  # a symbolic link cycle
        return []
    ancestors |= {directory.resolve()}
    return [
        file
        for entry in _list_entries(directory)
        for file in (_list_files(entry, ancestors) if entry.is_dir() else [entry])
    ]


def _find_splits(directory: Path, test: Path | None) -> tuple[Path, Path | None]:
    """Return the training and test directories. Subdirectories named only like `train` and `test` are not classes."""
    entry_by_name = {entry.name.casefold(): entry for entry in _list_subdirectories(directory)}
    training = next((entry_by_name[name] for name in _TRAINING_NAMES if name in entry_by_name), None)
    if training is None or not set(entry_by_name) <= {*_TRAINING_NAMES, *_TEST_NAMES}:
        return directory, test
    test = test or next((entry_by_name[name] for name in _TEST_NAMES if name in entry_by_name), None)
    notice(f"the training images are in {str(training)!r}" + (f", the test images in {str(test)!r}" if test else ""))
    return training, test


def _find_label(directory: Path, classes: list[str]) -> int:
    name = escape_file_name(directory.name)
    matches = [index for index, class_name in enumerate(classes) if class_name.casefold() == name.casefold()]
    if name not in classes and len(matches) != 1:
        raise InputError(f"{str(directory)!r} is not a class of the training images; rename or remove it")
    return classes.index(name) if name in classes else matches[0]


def _log_skipped(paths: list[Path], reason: str) -> None:
    if paths:
        others = f" and {len(paths) - 1:,} more are" if paths[1:] else " is"
        notice(f"{str(paths[0])!r}{others} skipped: {reason}")


def _build_index(training: Path, test: Path | None) -> ImageIndex:
    suffixes = {suffix for suffix, kind in Image.registered_extensions().items() if kind in FORMATS}
    image_index = ImageIndex([escape_file_name(entry.name) for entry in _list_subdirectories(training)])
    seen: set[tuple[str, int]] = set()
    non_images, unlabelled, duplicates = [], [], []
    for is_test, split in enumerate([training, test] if test else [training]):
        unlabelled += [entry for entry in _list_entries(split) if entry.suffix.lower() in suffixes and entry.is_file()]
        for directory in _list_subdirectories(split):
            label, files = _find_label(directory, image_index.classes), _list_files(directory)
            non_images += [file for file in files if file.suffix.lower() not in suffixes]
            image_paths = [file for file in files if file.suffix.lower() in suffixes]
            if not image_paths:
                raise InputError(
                    f"the class {directory.name!r} is empty: {str(directory)!r} has no image ({', '.join(FORMATS)}); "
                    "add some, or remove the directory"
                )
            for path in image_paths:
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                if (digest, label) in seen:
                    duplicates.append(path)
                    continue
                seen.add((digest, label))
                image_index.paths.append(path)
                image_index.names.append(escape_file_name(os.path.join(split.resolve().name, path.relative_to(split))))
                image_index.labels.append(label)
                image_index.digests.append(digest)
                image_index.test_count += is_test
    if test and not image_index.test_count:
        raise InputError(f"every image in {str(test)!r} is a training image too; pass other test images, or none")
    _log_skipped(non_images, "the file extension is not that of an image")
    _log_skipped(unlabelled, "an image must be in the directory of its class")
    _log_skipped(duplicates, "a duplicate image would inflate the metrics")
    return image_index


def index_images(directory: Path, test: Path | None) -> ImageIndex:
    """Classes are in the order of their directories' names, as in torchvision's `ImageFolder`."""
    try:
        return _build_index(*_find_splits(directory, test))
    except OSError as error:
        raise InputError(f"cannot read {error.filename!r}: {error.strerror}") from error
