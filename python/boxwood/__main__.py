"""The `boxwood` command that pip installs."""

import os
import signal
import sys

from boxwood import _core


def main() -> int:
    # As in the native executable, Ctrl-C and a closed pipe end the process at once.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if sys.argv[1:2] == ["vision"]:
        from boxwood._cli.vision import run

        return run(sys.argv[2:])
    return int(_core.run_command_line([os.fsencode(argument) for argument in sys.argv[1:]]))


if __name__ == "__main__":
    sys.exit(main())
