"""Runs peer tools, each in an environment of its own that is made on first use.

The environments are kept in the directory that BOXWOOD_PEERS names, by default build-peers/ in the checkout. A peer
that has no build for this Python gets an older one, which must be on the PATH as `python3.N`.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

BENCH_DIRECTORY = Path(__file__).resolve().parent
OLDER_PYTHONS = {"dimlpfidex": "python3.12"}


def _get_install_arguments(name):
    """The arguments of each `pip install`. Pickled models need the versions that created them."""
    shared = [f"numpy=={version('numpy')}", f"scikit-learn=={version('scikit-learn')}"]
    boosted = [*shared, f"xgboost-cpu=={version('xgboost-cpu')}", "pandas"]
    pyxai_requirements = [
        "lxml",
        "termcolor",
        "shap",
        "wordfreq",
        "python-sat",
        "pycsp3",
        "matplotlib",
        "dill",
        "lightgbm",
        "docplex",
        "ortools",
    ]
    return {
        # These two would bring a language model's toolkit and XGBoost's GPU libraries, which tables do not need.
        "anchor-exp": [["--no-deps", "anchor-exp==0.0.2.0", "lime==0.2.0.1"], [*boosted, "tqdm"]],
        "pyxai": [["--no-deps", "pyxai==2.0.1"], [*boosted, *pyxai_requirements, "opencv-python-headless"]],
        # It cannot be imported beside scikit-learn 1.10, and is sent no model.
        "imodels": [["imodels==3.0.4", "wittgenstein==0.3.5", "six", shared[0], "scikit-learn==1.9.1"]],
        "dtai-veritas": [["dtai-veritas==0.3.1", *boosted]],
        # Its own requirements include two deep-learning frameworks that rule extraction does not use.
        "dimlpfidex": [["--no-deps", "dimlpfidex==1.0.1"], [*shared, "matplotlib"]],
        "te2rules": [["--no-deps", "te2rules==1.0.1"], [*shared, "pandas", "tqdm", "xgboost-cpu"]],
    }.get(name, [[name, *shared]])


def ensure_peer_python(name):
    """Returns the interpreter of the environment with the PyPI package `name`, creating it on first use."""
    directory = Path(os.environ.get("BOXWOOD_PEERS", BENCH_DIRECTORY.parent / "build-peers")) / name
    python = directory / "bin" / "python"
    if not (directory / "ready").exists():
        subprocess.run([OLDER_PYTHONS.get(name, sys.executable), "-m", "venv", directory], check=True)
        for arguments in _get_install_arguments(name):
            install = [python, "-m", "pip", "install", "--quiet", "--no-compile", *arguments]
            subprocess.run(install, check=True, stdout=sys.stderr)
        (directory / "ready").touch()
    return python


def run_peer(name, script, job):
    """Calls `run(job)` of peer_runs/SCRIPT.py in the peer's environment, inside an empty directory."""
    code = "import pickle, runpy, sys; pickle.dump(runpy.run_path(sys.argv[1])['run'](pickle.load(open('job', 'rb'))), "
    code += "result := open('result', 'wb')); result.close()"
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "job").write_bytes(pickle.dumps(job))
        command = [ensure_peer_python(name), "-c", code, BENCH_DIRECTORY / "peer_runs" / f"{script}.py"]
        completed = subprocess.run(command, cwd=directory, capture_output=True, text=True)
        if completed.returncode != 0:
            raise RuntimeError(f"{name} failed:\n{completed.stderr[-2000:]}")
        return pickle.loads(Path(directory, "result").read_bytes())
