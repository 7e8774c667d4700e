"""Runs the boxwood command line in a subprocess."""

import subprocess
import sys

_BLOCKING_LAUNCHER = """import runpy, sys
sys.modules.update(dict.fromkeys({modules!r}))
runpy.run_module("boxwood", run_name="__main__")"""


def run_boxwood(*arguments, status=0, stdin=None, cwd=None, blocked_modules=()):
    """Assert that the command exits with `status`, and return the completed process.

    `stdin` is the text of the standard input. Importing one of `blocked_modules` raises ImportError in the subprocess.
    """
    launcher = (
        ["-c", _BLOCKING_LAUNCHER.format(modules=list(blocked_modules))] if blocked_modules else ["-m", "boxwood"]
    )
    command = [sys.executable, *launcher, *map(str, arguments)]
    process = subprocess.run(command, input=stdin, cwd=cwd, capture_output=True, text=True)
    assert process.returncode == status, process.stderr
    return process
