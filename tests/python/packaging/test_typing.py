"""Type checkers and editors see the public API."""

import os
import re
import subprocess
import sys

import boxwood
from repository_paths import REPOSITORY_ROOT

USER_SCRIPT = """
import numpy as np

import boxwood

X = np.zeros((10, 2))
rules = boxwood.extract(lambda rows: rows[:, 0] > 0, X, max_rules=3)
reveal_type(rules)
reveal_type(rules.export("sql"))
reveal_type(boxwood.ForestClassifier)
boxwood.extract(None, X, max_rules="three")
boxwood.extract(None, X, maximum_rules=3)
boxwood.extrct
"""


def test_mypy_checks_user_script(tmp_path):
    (tmp_path / "script.py").write_text(USER_SCRIPT)
    result = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "script.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(REPOSITORY_ROOT / "python")},
        capture_output=True,
        text=True,
    )
    assert re.search(r':8: note: Revealed type is "[\w.]+\.RuleSet"', result.stdout), result.stdout + result.stderr
    assert re.search(r':9: note: Revealed type is "(builtins\.)?str"', result.stdout)
    assert re.search(r':10: note: Revealed type is "def \(.*ForestClassifier"', result.stdout)
    errors = re.findall(r":(\d+): error: .* \[([\w-]+)\]", result.stdout)
    assert errors == [("11", "arg-type"), ("12", "call-arg"), ("13", "attr-defined")]


def test_every_public_name_is_imported_for_type_checkers():
    source = (REPOSITORY_ROOT / "python" / "boxwood" / "__init__.py").read_text()
    assert set(re.findall(r"\b(\w+) as \1\b", source)) == {name for name in dir(boxwood) if not name.startswith("_")}
