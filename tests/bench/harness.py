"""Running, loading and timing programs, and printing what was seen."""

import json
import os
import re
import shutil
import socket
import ssl
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, TypeVar

Json = Any
T = TypeVar("T")
R = TypeVar("R")
Command = Sequence[str | Path]

ROOT = Path(__file__).resolve().parents[2]
PEERS = Path(__file__).parent / "peers"
USHER = Path(os.environ.get("USHER_BINARY", ROOT / "target/release/usher"))
KUBEWARDEN = os.environ.get("KUBEWARDEN_POLICY_SERVER")
WORK = Path(tempfile.mkdtemp(prefix="usher-bench-"))

SERVER_CORE, CLIENT_CORE = (str(core) for core in sorted(os.sched_getaffinity(0))[:2])
CONNECTIONS, SECONDS, ROUNDS = 16, 4, 3
# Telling near-equals apart takes more turns.
CLOSE_SECONDS, CLOSE_ROUNDS = 1, 25
GROWTH_ROUNDS = 5

LOOPBACK = urllib.request.build_opener(
    urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=ssl._create_unverified_context())
)


def show(work: str, figures: str, ratio: float | None = None) -> None:
    print(f"  {work:<58} {figures}" + ("" if ratio is None else f"  [{ratio:.2f}x]"), flush=True)


def require(holds: object, what: str) -> None:
    if not holds:
        raise SystemExit(f"wrong result, so nothing was timed: {what}")


def write(name: str, content: Json) -> Path:
    path = WORK / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, separators=(",", ":")))
    return path


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_for(what: str, holds: Callable[[], object], seconds: float = 300) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if holds():
                return
        except OSError:
            pass
        time.sleep(0.005)
    raise SystemExit(f"gave up waiting for {what}; the logs are in {WORK}")


def median_seconds(work: Callable[[], object], runs: int) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(runs))


def seconds_of(command: Command, runs: int = 5, **options: Any) -> float:
    """The median wall time of a whole process."""
    quiet = subprocess.DEVNULL
    return median_seconds(lambda: subprocess.run(command, stdout=quiet, stderr=quiet, check=False, **options), runs)


def output_of(command: Command, **options: Any) -> Json:
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False, **options).stdout)


def peak_mib(command: Command) -> float:
    # Not wait4: a child's peak would include this process's own memory.
    timed = [shutil.which("time") or "time", "-f", "%M", *command]
    result = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
    return int(result.stderr.split()[-1]) / 1024


@dataclass
class Load:
    rate: float
    p99_ms: float

    @staticmethod
    def median(runs: Sequence["Load"]) -> "Load":
        return Load(statistics.median(run.rate for run in runs), statistics.median(run.p99_ms for run in runs))

    def __str__(self) -> str:
        return f"{self.rate:,.0f} reviews/s, p99 {self.p99_ms:.2f} ms"


@dataclass
class Server:
    pid: int
    port: int
    scheme: str
    path: str
    startup_seconds: float

    def url(self, path: str | None = None) -> str:
        return f"{self.scheme}://127.0.0.1:{self.port}{path or self.path}"

    def ask(self, review: Json, path: str | None = None) -> Json:
        request = urllib.request.Request(
            self.url(path), json.dumps(review).encode(), {"Content-Type": "application/json"}
        )
        return json.load(LOOPBACK.open(request))["response"]

    def verify(self, allowed: Json, denied: Json) -> None:
        require(self.ask(allowed)["allowed"] and not self.ask(denied)["allowed"], f"the verdicts of {self.url()}")

    def latency_ms(self, reviews: Sequence[Json], allowed: bool | None = True) -> float:
        """The median of one review at a time, on one connection."""
        connection = HTTPConnection("127.0.0.1", self.port)
        bodies = iter([json.dumps(review, separators=(",", ":")).encode() for review in reviews])
        answers: list[bytes] = []

        def send() -> None:
            connection.request("POST", self.path, next(bodies), {"Content-Type": "application/json"})
            answers.append(connection.getresponse().read())

        median = median_seconds(send, len(reviews))
        for response in (json.loads(answer)["response"] for answer in answers):
            failed = response.get("status", {}).get("code") == 500
            require(not failed and allowed in (None, response["allowed"]), str(response)[:300])
        return median * 1000

    def wrk(self, review: Json, path: str | None = None, seconds: int = SECONDS) -> Command:
        body = write(f"body-{time.monotonic_ns()}.json", review)
        lua = (
            f'wrk.method="POST"\nwrk.headers["Content-Type"]="application/json"\nwrk.body=io.open("{body}"):read("*a")'
        )
        options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "30s", "--latency"]
        return ["taskset", "-c", CLIENT_CORE, "wrk", *options, "-s", write(f"{body.stem}.lua", lua), self.url(path)]

    def load_once(self, review: Json, seconds: int = SECONDS) -> Load:
        text = subprocess.check_output(self.wrk(review, seconds=seconds), text=True)
        require("Non-2xx" not in text and "Socket errors" not in text, text)
        p99, unit = re.findall(r"99%\s+([\d.]+)(\w+)", text)[0]
        return Load(
            float(re.findall(r"Requests/sec:\s+([\d.]+)", text)[0]),
            float(p99) * {"us": 0.001, "ms": 1, "s": 1000}[unit],
        )

    def http2_rate(self, review: Json) -> float:
        """One connection with as many streams as wrk has connections, as an API server would call."""
        options = ["-c1", f"-m{CONNECTIONS}", f"-D{SECONDS}", "-H", "content-type: application/json"]
        command: Command = [
            "taskset",
            "-c",
            CLIENT_CORE,
            "h2load",
            *options,
            "-d",
            write("h2.json", review),
            self.url(),
        ]
        texts = [subprocess.check_output(command, text=True) for _ in range(ROUNDS)]
        require(all("protocol: h2" in text and " 0 4xx, 0 5xx" in text for text in texts), texts[0])
        return statistics.median(float(re.findall(r"([\d.]+) req/s", text)[0]) for text in texts)

    def mib(self, field: str = "VmRSS") -> float:
        return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024


def in_turns(subjects: Sequence[T], measure: Callable[[T], R], rounds: int) -> list[tuple[R, ...]]:
    """Each subject's results. They take turns, so that a drift in the machine's speed hits all alike."""
    return list(zip(*([measure(subject) for subject in subjects] for _ in range(rounds)), strict=True))


def median_runs(commands: Sequence[Command], rounds: int, **options: Any) -> list[float]:
    """Each command's median wall time, in turns."""
    return [statistics.median(runs) for runs in in_turns(commands, lambda it: seconds_of(it, 1, **options), rounds)]


def side_by_side(servers: Sequence[Server], review: Json) -> list[Load]:
    """Each server's median."""
    return [Load.median(runs) for runs in in_turns(servers, lambda server: server.load_once(review), ROUNDS)]


def relative_costs(servers: Sequence[Server], review: Json) -> list[tuple[Load, float]]:
    """For near-equals: each server's median, and the median of its cost over the first's in the same turn."""
    loads = in_turns(servers, lambda server: server.load_once(review, CLOSE_SECONDS), CLOSE_ROUNDS)
    return [
        (Load.median(runs), statistics.median(first.rate / own.rate for first, own in zip(loads[0], runs, strict=True)))
        for runs in loads
    ]


def fastest(subjects: Sequence[T], measure: Callable[[T], float]) -> list[float]:
    """Each subject's least, as a disturbance can only add to a time."""
    return [min(runs) for runs in in_turns(subjects, measure, GROWTH_ROUNDS)]


def fastest_runs(commands: Sequence[Command]) -> list[float]:
    return fastest(commands, lambda command: seconds_of(command, 1))


@contextmanager
def serving(command: Command, port: int, ready_url: str, path: str, tls: bool, pinned: bool = True) -> Iterator[Server]:
    started = time.perf_counter()
    with open(WORK / f"server-{port}.log", "w") as log:
        process = subprocess.Popen(
            [*(["taskset", "-c", SERVER_CORE] if pinned else []), *command], stdout=log, stderr=log, cwd=WORK
        )
    try:
        wait_for(str(command[0]), lambda: process.poll() is not None or LOOPBACK.open(ready_url))
        require(process.poll() is None, Path(log.name).read_text())
        yield Server(process.pid, port, "https" if tls else "http", path, time.perf_counter() - started)
    finally:
        process.kill()
        process.wait()
