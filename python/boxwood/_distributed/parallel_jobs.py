"""The base class of `EvaluationPlan` and `StudyPlan`."""

import sys
from functools import cached_property
from importlib import import_module
from typing import Any

from boxwood._api.arguments import validate_methods
from boxwood._api.options import validate_count
from boxwood._core import OptionError
from boxwood._data.columns import Array


def _is_joblib_configured() -> bool:
    """Whether a `joblib.parallel_config` around the call asks for more than one job at a time."""
    if "joblib" not in sys.modules:
        return False
    backend, n_jobs = sys.modules["joblib"].parallel.get_active_backend()
    return bool((n_jobs or backend.default_n_jobs) != 1)


@validate_methods
class JobPlan:
    """Jobs that can run in other processes. The core plan is not pickled, and is rebuilt on first use."""

    _job_count: int

    @cached_property
    def _plan(self) -> Any:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_plan"}

    def __len__(self) -> int:
        """The number of jobs: the folds of each repeat and then, in a study, the splits for the depth curves."""
        return self._job_count

    def test_rows(self, job: int) -> Array:
        """Return the indices of the rows that this job holds out."""
        rows: Array = self._plan.test_rows(validate_count("job", job))
        return rows

    def run(self, job: int, *, threads: int | None = None) -> Any:
        raise NotImplementedError

    def _run_with_joblib(self, n_jobs: int | None, threads: int | None) -> list[Any] | None:
        """Run all jobs with joblib and return their results, or None if they should run on boxwood's threads."""
        if n_jobs == 0:
            raise OptionError(f"n_jobs is {n_jobs!r}; expected a number of workers, or -1 for all")
        if n_jobs == 1 or (n_jobs is None and not _is_joblib_configured()):
            return None
        try:
            joblib = import_module("joblib")
        except ImportError as error:
            raise OptionError("n_jobs needs joblib; install boxwood with its extra [joblib]") from error
        run, job_threads = joblib.delayed(self.run), threads or 1
        return list(joblib.Parallel(n_jobs)(run(job, threads=job_threads) for job in range(len(self))))
