"""Paths of the repository files that the tests read."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[3]
EXAMPLES_DIRECTORY = REPOSITORY_ROOT / "examples"
LOANS_CSV = EXAMPLES_DIRECTORY / "loans.csv"
SUPPORT_DIRECTORY = Path(__file__).parent
SAVED_DIRECTORY = SUPPORT_DIRECTORY.parent / "data" / "saved"  # files written by earlier versions
R_REFERENCE_DIRECTORY = SUPPORT_DIRECTORY.parent / "data" / "from_r"  # reference results computed in R
