"""Notices and progress. Without a logging configuration they go to standard error, except notebook progress."""

import logging
import sys
from importlib import import_module
from typing import Any


class _CellProgress:
    """A progress line under a notebook cell. Each update replaces it, and it is cleared when the cell finishes."""

    def __init__(self) -> None:
        self._line: Any = None

    def show(self, shell: Any, text: str) -> None:
        if self._line is not None:
            self._line.update({"text/plain": text}, raw=True)
            return

        def remove(_result: Any) -> None:
            shell.events.unregister("post_run_cell", remove)
            self._line.update({"text/plain": ""}, raw=True)
            self._line = None

        self._line = import_module("IPython.display").display({"text/plain": text}, raw=True, display_id=True)
        shell.events.register("post_run_cell", remove)


_cell_progress = _CellProgress()


def notice(text: str) -> None:
    """Log a choice that boxwood made automatically."""
    logging.getLogger("boxwood").warning("boxwood: %s", text)


def progress(text: str) -> None:
    """Log the progress of a long-running operation."""
    logger = logging.getLogger("boxwood.progress")
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel") and logger.isEnabledFor(logging.WARNING) and not logger.hasHandlers():
        _cell_progress.show(shell, f"boxwood: {text}")
    else:
        logger.warning("boxwood: %s", text)
