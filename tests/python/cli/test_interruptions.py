"""A full disk, a closed pipe and signals; calls from several threads and from a forked child."""

import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import boxwood
import numpy as np
import pytest
from external_tools import find_native_boxwood, find_tool, run_command
from repository_paths import SAVED_DIRECTORY, SUPPORT_DIRECTORY

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full, /proc and LD_PRELOAD")

RULES_PATH = SAVED_DIRECTORY / "rules-v1.json"
ORIGINAL_CONTENT = "what was there before"
SAVE_SCRIPT = "import sys, boxwood; boxwood.load(sys.argv[1]).save(sys.argv[2])"


@pytest.fixture(params=["native", "script"])
def command(request):
    return [find_native_boxwood()] if request.param == "native" else [sys.executable, "-m", "boxwood"]


@pytest.fixture(scope="module")
def predict_arguments(tmp_path_factory):
    """The arguments of a `predict` command whose output exceeds the pipe buffer."""
    directory = tmp_path_factory.mktemp("rows")
    (directory / "rules.txt").write_text("if a > 1 then high\notherwise low\n")
    (directory / "rows.csv").write_text("a,b\n" + "1,2\n3,4\n" * 50_000)
    return ["predict", directory / "rules.txt", directory / "rows.csv"]


@pytest.fixture(scope="module")
def preload_environment(tmp_path_factory):
    library = tmp_path_factory.mktemp("preloaded") / "io_fault_injection.so"
    run_command(
        find_tool("gcc"),
        "-shared",
        "-fPIC",
        "-o",
        library,
        SUPPORT_DIRECTORY / "io_fault_injection.c",
    )
    return os.environ | {"LD_PRELOAD": str(library)}


@pytest.fixture
def output(tmp_path):
    (tmp_path / "output").write_text(ORIGINAL_CONTENT)
    return tmp_path / "output"


def read_parent_directory(output):
    return {path.name: path.read_text() for path in output.parent.iterdir()}


def run_with_file_size_limit(*arguments, **options):
    def set_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    return subprocess.run(arguments, preexec_fn=set_limit, capture_output=True, text=True, **options)


def signal_during_write(arguments, output, environment, signal_number):
    """Send the signal halfway through the write. Return the exit status and the directory listing at that point."""
    with subprocess.Popen(arguments, env=environment | {"STOP_IN": str(output.parent)}) as child:
        assert os.waitid(os.P_PID, child.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED
        names = os.listdir(output.parent)
        child.send_signal(signal_number)
        child.send_signal(signal.SIGCONT)
    return child.returncode, names


@pytest.mark.parametrize("fault_options", [{}, {"NO_TMPFILE": "1"}])
def test_full_disk_preserves_existing_file(command, predict_arguments, output, preload_environment, fault_options):
    process = run_with_file_size_limit(
        *command, *predict_arguments, "-o", output, env=preload_environment | fault_options
    )
    assert process.returncode == 2
    assert f"cannot write '{output}': File too large" in process.stderr
    assert read_parent_directory(output) == {"output": ORIGINAL_CONTENT}


def test_save_raises_on_full_disk(output):
    process = run_with_file_size_limit(sys.executable, "-B", "-c", SAVE_SCRIPT, RULES_PATH, output)
    assert f"InputError: cannot write '{output}': File too large" in process.stderr
    assert read_parent_directory(output) == {"output": ORIGINAL_CONTENT}
    with pytest.raises(boxwood.InputError, match="No space left"):
        boxwood.load(RULES_PATH).save("/dev/full")


def test_command_reports_full_standard_output(command, predict_arguments):
    for arguments in (predict_arguments, ["export", RULES_PATH, "--to", "python"], ["--version"], ["--help"]):
        with open("/dev/full", "w") as full_device:
            process = subprocess.run([*command, *arguments], stdout=full_device, stderr=subprocess.PIPE, text=True)
        assert process.returncode == 2
        assert "cannot write to standard output" in process.stderr


def test_command_exits_silently_on_closed_pipe(command, predict_arguments):
    with subprocess.Popen([*command, *predict_arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.readline()
        child.stdout.close()
        assert child.stderr.read() == b""
    assert child.returncode == -signal.SIGPIPE


def test_save_writes_to_pipe_read_by_another_thread(tmp_path):
    script = """
import boxwood, json, os, pathlib, concurrent.futures
rules = boxwood.RuleSet.from_text("".join(f"if a > {cut} then x\\n" for cut in range(3000)) + "otherwise y")
os.mkfifo("pipe")
read = concurrent.futures.ThreadPoolExecutor().submit(pathlib.Path("pipe").read_text)
rules.save("pipe")
print(len(json.loads(read.result())["rules"]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, timeout=120) == b"3000\n"


def test_save_raises_on_closed_pipe(tmp_path):
    rules = boxwood.RuleSet.from_text(
        "".join(f"if a > {threshold} then x\n" for threshold in range(3000)) + "otherwise y"
    )
    os.mkfifo(pipe := tmp_path / "pipe")
    with subprocess.Popen(["head", "-c1", pipe], stdout=subprocess.DEVNULL), pytest.raises(boxwood.InputError) as error:
        rules.save(pipe)
    assert "Broken pipe" in str(error.value)
    assert [path.is_fifo() for path in tmp_path.iterdir()] == [True]


@pytest.mark.parametrize(
    ("signal_number", "fault_options"),
    [(signal.SIGINT, {}), (signal.SIGKILL, {})]
    + [(signal_number, {"NO_TMPFILE": "1"}) for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE)],
)
def test_signal_during_write_preserves_existing_file(
    command, predict_arguments, output, preload_environment, signal_number, fault_options
):
    status, names = signal_during_write(
        [*command, *predict_arguments, "-o", output], output, preload_environment | fault_options, signal_number
    )
    assert (status, len(names)) == (-signal_number, 2 if fault_options else 1)
    assert read_parent_directory(output) == {"output": ORIGINAL_CONTENT}


@pytest.mark.parametrize("fault_options", [{}, {"NO_TMPFILE": "1"}])
def test_sigint_during_save_completes_write(output, preload_environment, fault_options):
    status, _ = signal_during_write(
        [sys.executable, "-c", SAVE_SCRIPT, RULES_PATH, output], output, preload_environment | fault_options, 2
    )
    assert status == -signal.SIGINT
    assert os.listdir(output.parent) == ["output"]
    assert boxwood.load(output).to_dict() == boxwood.load(RULES_PATH).to_dict()


def test_save_preserves_permissions_and_symlink(output):
    output.chmod(0o640)
    (link := output.with_name("link")).symlink_to(output)
    boxwood.load(RULES_PATH).save(link)
    assert (link.is_symlink(), output.stat().st_mode & 0o777) == (True, 0o640)
    assert boxwood.load(output).to_dict() == boxwood.load(RULES_PATH).to_dict()


X = np.random.default_rng(0).integers(0, 20, (600, 4)).astype(float)
Y = X[:, 0] + X[:, 1] > 20


def fit_forest():
    return boxwood.import_model(boxwood.ForestClassifier(n_estimators=5, random_state=0, n_jobs=2).fit(X, Y))


def run_workflow(model, path):
    """Use worker threads, call back into Python, and save to `path`, which concurrent callers also write."""
    rules = boxwood.extract(model, X, Y, max_rules=3, threads=2)
    black_box_rules = boxwood.extract(lambda rows: rows[:, 2] > 7, X, threads=2)
    rules.save(path)
    saved = boxwood.load(path)
    return str(saved), str(black_box_rules), model.predict(X).tolist(), str(boxwood.score(saved, X, Y, model=model))


def test_concurrent_calls_match_sequential_call(tmp_path):
    expected = run_workflow(fit_forest(), tmp_path / "rules.json")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run_workflow, [fit_forest()] * 4, [tmp_path / "rules.json"] * 4)) == [expected] * 4
    assert os.listdir(tmp_path) == ["rules.json"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_calls_succeed_in_child_forked_during_call(tmp_path):
    model = fit_forest()
    expected = run_workflow(model, tmp_path / "rules.json")
    in_call, forked = threading.Event(), threading.Event()

    def predict_after_fork(rows):
        in_call.set()
        forked.wait()
        return rows[:, 0] > 5

    def check_in_child():
        assert run_workflow(model, tmp_path / "rules.json") == expected

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(boxwood.extract, predict_after_fork, X, threads=2)
        in_call.wait()
        child = multiprocessing.get_context("fork").Process(target=check_in_child, daemon=True)
        child.start()
        forked.set()
        child.join(300)
        assert (child.exitcode, len(future.result())) == (0, 1)
