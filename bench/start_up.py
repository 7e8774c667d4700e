"""Start-up time of boxwood from Python, compared with an empty Python and NumPy.

A time is the median wall time of 15 fresh processes, with bytecode already cached.
"""

import statistics
import subprocess
import sys

from workloads import print_header, print_row, time_call

CASES = {
    "An empty Python": ["-c", "pass"],
    "`import boxwood`": ["-c", "import boxwood"],
    "`boxwood --help`": ["-m", "boxwood", "--help"],
    "`import numpy`": ["-c", "import numpy"],
    "`from boxwood import extract`": ["-c", "from boxwood import extract"],
}

if __name__ == "__main__":
    print_header("Work", "ms")
    for name, arguments in CASES.items():
        command = [sys.executable, *arguments]
        times = [time_call(subprocess.run, command, check=True, capture_output=True)[1] for _ in range(15)]
        print_row(name, round(1000 * statistics.median(times)))
