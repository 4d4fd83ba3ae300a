"""Starting the programs under test on loopback, and reading what they cost."""

import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from api import Client

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
SHORTSTOP = Path(os.environ.get("SHORTSTOP_BINARY", TARGET / "release/shortstop"))
KEY = "a-key-for-benchmarks-0123456789abcdef"
NO_AWS = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
}


@contextmanager
def scratch() -> Iterator[Path]:
    """On the same disk as the build, since /tmp may be memory, where a sync is free."""
    TARGET.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=TARGET, prefix="bench-") as folder:
        yield Path(folder)


@contextmanager
def running(command: list[Any], **options: Any) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen([str(word) for word in command], text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@dataclass
class Server:
    url: str
    pid: int
    greeting: str
    seconds_to_start: float

    def admin(self) -> Client:
        return Client(self.url, KEY)


@contextmanager
def serve(
    data: Path, *flags: Any, launcher: Sequence[Any] = (), variables: dict[str, str] | None = None
) -> Iterator[Server]:
    """`shortstop serve` with its default settings, but for `flags`. A `launcher` must become the command."""
    began = time.perf_counter()
    command = [*launcher, SHORTSTOP, "serve", "--listen", "127.0.0.1:0", "--data", data, *flags]
    environment = {"SHORTSTOP_ADMIN_KEY": KEY, "SHORTSTOP_LOG": "warn", **NO_AWS, **(variables or {})}
    with running(command, env=environment, stdout=subprocess.PIPE) as process:
        greeting = ""
        for line in process.stdout or ():
            if line.startswith("Listening on "):
                yield Server(line.split()[-1], process.pid, greeting, time.perf_counter() - began)
                return
            greeting += line
        raise RuntimeError("serve did not start")


@contextmanager
def local_stack(binaries: Path | None = None) -> Iterator[dict[str, str]]:
    """The functions behind a local gateway, on the emulator. Yields its addresses."""
    environment = {**os.environ, "SHORTSTOP_TEST_BINARIES": str(binaries or TARGET / "debug")}
    command = [TARGET / "debug/local-stack"]
    with running(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(next(iter(process.stdout or ())))
        finally:
            process.communicate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def nginx(server: str, listen_options: str = "", upstream: str = "") -> Iterator[int]:
    """nginx with a worker for each core and no log. Yields its port."""
    port = free_port()
    with scratch() as folder:
        names = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (folder / "nginx.conf").write_text(
            f"""daemon off; pid nginx.pid; worker_processes auto; events {{ worker_connections 4096; }}
            http {{
                access_log off; keepalive_requests 1000000000; {upstream}
                {" ".join(f"{name}_temp_path {name};" for name in names)}
                server {{ listen 127.0.0.1:{port} reuseport {listen_options}; {server} }}
            }}"""
        )
        with running(["nginx", "-e", "error.log", "-c", "nginx.conf", "-p", folder]):
            for _ in range(200):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.02)
            yield port


def cpu_seconds(pid: int) -> float:
    """Of every thread that the process has had, to the nanosecond."""
    return time.clock_gettime((~pid << 3) | 2)


def peak_mib(pid: int) -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    # A process that has just ended has no such line.
    return int(status.get("VmHWM", "0").split()[0]) / 1024


def print_table(head: list[str], rows: list[list[str]]) -> None:
    for row in (head, ["---"] * len(head), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)
