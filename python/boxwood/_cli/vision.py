"""`boxwood vision`. It is parsed here and not in the core, since it needs PyTorch."""

import argparse
import json
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from boxwood._core import Error, OptionError

_EXIT_BAD_INPUT = 2
_METHODS = ("compact", "dimlp")
_CUSTOM_MODEL_HELP = "FILE.py:NAME, for a PyTorch module in that file or a function that returns one"


def _make_list_parser(convert: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def parse_list(text: str) -> list[Any]:
        return [convert(part.strip()) for part in text.split(",")]

    return parse_list


def _declare_fit(fit: argparse.ArgumentParser) -> None:
    add = fit.add_argument
    add("pictures", metavar="IMAGES", help="A directory with one subdirectory of images per class")
    add("-o", "--output", dest="path", metavar="EXPLAINER", required=True, help="A new directory, or a fit to resume")
    add("--test", metavar="DIRECTORY", help="Test images (default: a fifth is held out)")
    add("--model", help=f"timm/NAME, or {_CUSTOM_MODEL_HELP} (default: the paper's CNN is trained)")
    add(
        "--layers", type=_make_list_parser(str), metavar="A,B", help="The modules to read (for a ResNet: layer1,layer2)"
    )
    add(
        "--size",
        type=_make_list_parser(int),
        metavar="N[,N]",
        help="The side, or height and width, of images (default: 224)",
    )
    add(
        "--mean", type=_make_list_parser(float), metavar="R,G,B", help="Subtracted from pixels that are between 0 and 1"
    )
    add("--std", type=_make_list_parser(float), metavar="R,G,B", help="Divides the pixels after --mean is subtracted")
    add("--map-side", type=int, metavar="N", help="Pool larger maps to this size (default: 7; the paper's CNN: 56)")
    add("--method", choices=_METHODS, default="compact", help="How the top rules are found (default: compact)")
    add("--lower-method", choices=_METHODS, help="The same for the lower rules (default: as --method)")
    add("--max-rules", type=int, metavar="N", help="Maximum number of top rules")
    add("--dct", action="store_true", help="Also try all maps in one network, after a cosine transform")
    add("--pixels", action="store_true", help="Also try rules on the pixels of the squares")
    add("--seed", type=int, default=0, metavar="N", help="The same seed gives the same result (default: 0)")


def _declare_explain(explain: argparse.ArgumentParser) -> None:
    add = explain.add_argument
    add("path", metavar="EXPLAINER", help="The directory that `vision fit` wrote")
    add("image", metavar="IMAGE", nargs="?", help="Without an image or a rule, the top rules are printed")
    add("--rule", type=int, metavar="N", help="Show what this top rule means, instead of explaining an image")
    add(
        "-o",
        "--output",
        dest="outputs",
        action="append",
        default=[],
        metavar="FILE",
        help="A .png or .html; repeatable",
    )
    add("--model", help=f"If it was fitted to your own model: {_CUSTOM_MODEL_HELP}")


def _parse_arguments(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser("boxwood vision", description="Rules for image classifiers, drawn on the image.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, declare, summary in [
        ("fit", _declare_fit, "Fit rules to the feature maps of an image classifier"),
        ("explain", _declare_explain, "Show why an image gets its class, or what a rule means"),
    ]:
        declare(command := commands.add_parser(name, help=summary, description=summary))
        command.add_argument("--json", action="store_true", help="Print JSON")
        command.add_argument("--threads", type=int, metavar="N", help="Threads to use (default: one per core)")
    if arguments[:1] == ["explain"]:  # its image may follow an option
        return vars(commands.choices["explain"].parse_intermixed_args(arguments[1:])) | {"command": "explain"}
    return vars(parser.parse_args(arguments or ["--help"]))


def _explain(
    vision: Any, path: str, image: str | None, rule: int | None, outputs: list[str], model: str | None, **threads: Any
) -> Any:
    if (image is not None) + (rule is not None) != 1 and (outputs or image is not None):
        raise OptionError("specify either an image or --rule")
    for output in outputs:
        import_module("boxwood.vision._explanation").check_output(output)
    explainer = vision.load(path, model)
    if image is None and rule is None:
        return explainer
    explanation = explainer.explain(image, **threads) if rule is None else explainer.explain_rule(rule, **threads)
    for output in outputs:
        explanation.save(output)
    return explanation


def run(arguments: list[str]) -> int:
    options = _parse_arguments(arguments)
    command, as_json = options.pop("command"), options.pop("json")
    try:
        vision = import_module("boxwood.vision")
        result = vision.fit(**options) if command == "fit" else _explain(vision, **options)
    except (Error, ImportError, OSError) as error:
        print(f"boxwood: error: {error}", file=sys.stderr)
        return _EXIT_BAD_INPUT
    if as_json:
        result = json.dumps(result.summary if isinstance(result, vision.Explainer) else result.to_dict(), indent=2)
    print(result)
    return 0
