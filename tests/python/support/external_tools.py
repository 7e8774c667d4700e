"""External programs that the tests use: compilers, PostgreSQL, Spark and a browser."""

import contextlib
import json
import os
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from repository_paths import REPOSITORY_ROOT


def find_tool(name, directories=()):
    """Return the path of a program. If it is missing, skip the test, or fail it if BOXWOOD_REQUIRE_TOOLS is set."""
    path = shutil.which(name, path=os.pathsep.join([*map(str, directories), os.environ.get("PATH", "")]))
    if path is None:
        (pytest.fail if os.environ.get("BOXWOOD_REQUIRE_TOOLS") else pytest.skip)(f"{name} is not installed")
    return path


def run_command(*command, stdin=None, **options):
    """Assert that `command` exits with status 0, and return its standard output."""
    process = subprocess.run(list(map(str, command)), input=stdin and stdin.encode(), capture_output=True, **options)
    assert process.returncode == 0, (process.stderr + process.stdout).decode()[:3000]
    return process.stdout.decode()


@contextlib.contextmanager
def start_postgresql():
    """Start a temporary server on loopback, and yield a function that runs a script through psql."""
    bin_directory = Path(find_tool("initdb", sorted(Path("/usr/lib/postgresql").glob("*/bin")))).resolve().parent
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as directory:
        password = secrets.token_hex()
        Path(directory, "password").write_text(password)
        process_options = {"cwd": directory}
        if os.geteuid() == 0:  # the server does not run as root
            process_options["user"] = "nobody"
            shutil.chown(directory, "nobody")
        settings = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        auth_flags = ["--username=test", "--pwfile=password", "--auth=password"]
        run_command(
            bin_directory / "initdb",
            "data",
            *auth_flags,
            "--encoding=UTF8",
            "--locale=C",
            "--no-sync",
            **process_options,
        )
        run_command(bin_directory / "pg_ctl", "start", "-D", "data", "-l", "log", "-o", settings, **process_options)
        client = [bin_directory / "psql", "-X", "-q", "--csv", "-v", "ON_ERROR_STOP=1"]
        client += ["-h", "127.0.0.1", "-p", port, "-U", "test", "postgres"]
        try:
            yield lambda script: run_command(
                *client, stdin=script, env={"PGPASSWORD": password, "PGCLIENTENCODING": "UTF8"}
            )
        finally:
            run_command(bin_directory / "pg_ctl", "stop", "-D", "data", "-m", "immediate", **process_options)


def start_spark_session(directory):
    """Start Spark in local mode, bound to loopback. Use the session in a `with` statement."""
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1", "ui.enabled": "false"}
    settings |= {"sql.session.timeZone": "UTC", "sql.warehouse.dir": str(directory), "sql.shuffle.partitions": "2"}
    settings = {f"spark.{key}": value for key, value in settings.items()}
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


class Browser:
    """One tab of headless Chromium, driven through a pair of pipes by the DevTools protocol."""

    def __init__(self, directory):
        # Chromium's own services look up no host, and its sandbox cannot start in most containers.
        flags = "--headless --no-sandbox --no-zygote --disable-gpu --disable-dev-shm-usage --remote-debugging-pipe"
        offline_flags = [
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]
        command = [find_tool("chromium"), *flags.split(), *offline_flags, f"--user-data-dir={directory}", "about:blank"]
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._buffer = b""
        self._session = {}
        self.events = []
        tab = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.send(f"{domain}.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        self._session = {}
        self.send("Browser.close")
        self._process.communicate(timeout=60)

    def _receive(self):
        while b"\0" not in self._buffer:
            chunk = self._process.stdout.read1()
            assert chunk, "Chromium closed the DevTools pipe"
            self._buffer += chunk
        message, _, self._buffer = self._buffer.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def send(self, method, **parameters):
        self._process.stdin.write(
            json.dumps({"id": 1, "method": method, "params": parameters, **self._session}).encode()
        )
        self._process.stdin.write(b"\0")
        self._process.stdin.flush()
        while "id" not in (reply := self._receive()):
            pass
        assert "result" in reply, reply
        return reply["result"]

    def get_events(self, method):
        """Return the parameters of the `method` events received since the page was opened."""
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path, width=1200, height=900):
        self.send(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=width < 500
        )
        self.events.clear()
        self.send("Page.navigate", url=Path(path).resolve().as_uri())
        while not self.get_events("Page.loadEventFired"):
            self._receive()
        assert not self.get_events("Runtime.exceptionThrown")

    def evaluate(self, script):
        reply = self.send("Runtime.evaluate", expression=script, returnByValue=True)
        assert not self.get_events("Runtime.exceptionThrown")
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def get_texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(node => node.textContent)")

    def press_key(self, key):
        code = {"Tab": 9, "Enter": 13, "ArrowLeft": 37, "ArrowRight": 39, "ArrowDown": 40}[key]
        text = "\r" if key == "Enter" else ""
        self.send("Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=code, text=text)
        self.send("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=code)


def run_shell_script(script, **options):
    """Run `script` with `bash -e` and return its output. `boxwood` and `python` resolve to those under test."""
    python = shlex.quote(sys.executable)
    commands = f'python() {{ {python} "$@"; }}; boxwood() {{ python -m boxwood "$@"; }}; export -f python boxwood\n'
    return run_command("bash", "-euo", "pipefail", "-c", commands + script, **options)


def find_native_boxwood():
    """Return the executable in build/dev (built by scripts/test) or in build/."""
    build_directory = REPOSITORY_ROOT / "build"
    return find_tool("boxwood", [build_directory / "dev", build_directory])
