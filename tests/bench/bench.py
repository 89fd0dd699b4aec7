"""Measures the daemon, each figure beside a peer's from the same run. See docs/performance.md.

Arguments name the sections to run; with none, all run.
"""

import contextlib
import dataclasses
import http.client
import importlib.util
import json
import os
import pathlib
import random
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable

from daemon import ROOT, Daemon
from models import transformer

OPS = 66_000
REPEATS = 5
JOBS = {"propagate": "/v1/propagate?include=stablehlo", "partition": "/v1/partition?include=program"}

# It refuses a graph as soon as the JSON is parsed, so no job on the same body can be quicker.
REFUSING_PATH = "/v1/reshard"


@dataclasses.dataclass
class Run:
    seconds: float
    peak_bytes: int
    stages: str


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_resident_bytes(daemon: Daemon) -> int:
    status = pathlib.Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024


def post(daemon: Daemon, path: str, body: bytes) -> tuple[float, str]:
    """The time from connecting to the reply's last byte, and the daemon's own account of it."""
    start = time.perf_counter()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", daemon.port)) as client:
        client.request("POST", path, body)
        reply = client.getresponse()
        text = reply.read()
    seconds = time.perf_counter() - start
    if reply.status != 200:
        raise RuntimeError(f"{path}: {text[:500]!r}")
    return seconds, reply.headers["Server-Timing"]


def measure(path: str, body: bytes, repeats: int = REPEATS) -> Run:
    """The quickest of several requests to a fresh daemon, and its peak memory over all of them."""
    with Daemon("--workers", 1) as daemon:
        seconds, stages = min(post(daemon, path, body) for _ in range(repeats))
        return Run(seconds, peak_resident_bytes(daemon), stages)


def measure_first(path: str, body: bytes) -> Run:
    """A daemon keeps a small job's pages but not a large one's, so only first requests compare like with like."""
    return min((measure(path, body, 1) for _ in range(REPEATS)), key=lambda run: run.seconds)


def show(name: str, run: Run, remark: str) -> None:
    print(f"  {name:38} {1000 * run.seconds:8.1f} ms {run.peak_bytes / 1e6:7.0f} MB   {remark}", flush=True)


def shardy_seconds(module: bytes) -> float:
    """Shardy parses, propagates and prints in this process, with its verifier off."""
    from jax._src.interpreters.mlir import make_ir_context
    from jaxlib.mlir import ir, passmanager

    def work() -> None:
        parsed = ir.Module.parse(module).operation
        passes = passmanager.PassManager.parse("builtin.module(sdy-propagation-pipeline)")
        passes.enable_verifier(False)
        passes.run(parsed)
        parsed.get_asm(assume_verified=True)

    with make_ir_context():
        return min(timed(work) for _ in range(3))


def speed() -> None:
    """Against Shardy's propagation, on 66,000 ops and 256 devices"""
    module = transformer(OPS)
    peer = shardy_seconds(module) if importlib.util.find_spec("jax") else None
    print(f"  Shardy takes {1000 * peer:.0f} ms" if peer else "  no peer: set PYTHON to a Python that has JAX")
    for name, path in (JOBS | {"propagate, values": "/v1/propagate"}).items():
        run = measure(path, module)
        show(name, run, f"{peer / run.seconds:.1f} times as fast" if peer else "")
        print(f"      {run.stages}")


def scaling() -> None:
    """Against the same job on 66,000 ops and 256 devices"""
    larger = {"660,000 ops": transformer(10 * OPS), "65,536 devices": transformer(OPS, data=1024, model=64)}
    for job, path in JOBS.items():
        base = measure_first(path, transformer(OPS))
        show(job, base, "")
        for name, module in larger.items():
            run = measure_first(path, module)
            ratios = run.seconds / base.seconds, run.peak_bytes / base.peak_bytes
            show(f"{job}, {name}", run, "{:.1f} times the time, {:.1f} times the memory".format(*ratios))


def echo_once(listener: socket.socket, size: int) -> None:
    with listener.accept()[0] as peer, peer.makefile("rb") as stream:
        peer.sendall(stream.read(size))


def echo_seconds(body: bytes) -> float:
    """The least that any server can take: read the body into memory, and send it back."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = threading.Thread(target=echo_once, args=(listener, len(body)))
        server.start()
        start = time.perf_counter()
        with socket.create_connection(listener.getsockname()) as client, client.makefile("rb") as stream:
            client.sendall(body)
            stream.read(len(body))
        seconds = time.perf_counter() - start
        server.join()
        return seconds


def constants() -> None:
    """Against an echo over loopback, on a module of 342 MB that is mostly hexadecimal"""
    module = transformer(OPS, constant_bytes=342_000_000 - len(transformer(OPS)))
    peer = min(echo_seconds(module) for _ in range(3))
    print(f"  the echo takes {1000 * peer:.0f} ms")
    for job, path in JOBS.items():
        run = measure(path, module, 3)
        ratios = run.seconds / peer, run.peak_bytes / len(module)
        show(job, run, "{:.1f} times the time; memory is {:.2f} times the body".format(*ratios))


def requests_per_second(daemon: Daemon, path: str, body: bytes | None = None, connections: int = 32) -> float:
    with tempfile.NamedTemporaryFile(suffix=".lua", buffering=0) as script:
        if body:
            script.write(b'wrk.method = "POST"\nwrk.body = [==[' + body + b"]==]\n")
        url = f"http://127.0.0.1:{daemon.port}{path}"
        command = ["wrk", "--threads=1", f"--connections={connections}", "--duration=3s", "-s", script.name, url]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if ("Non-2xx" in report) != (path == REFUSING_PATH) or "Socket errors" in report:
        raise RuntimeError(report)
    return float(re.findall(r"Requests/sec:\s*([\d.]+)", report)[0])


def throughput() -> None:
    """Against /healthz, and against one worker, under wrk"""
    if not shutil.which("wrk"):
        print("  not measured: install wrk")
        return
    example = (ROOT / "examples/mlp.json").read_bytes()
    with Daemon() as daemon:
        paths = {"/healthz": None} | dict.fromkeys((REFUSING_PATH, "/v1/propagate", "/v1/partition"), example)
        rounds = [[requests_per_second(daemon, path, body) for path, body in paths.items()] for _ in range(3)]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    for path, rate in zip(paths, medians, strict=True):
        name = "examples/mlp.json, only parsed" if path == REFUSING_PATH else path
        print(f"  {name:38} {rate:8.0f} a second   {rate / medians[0]:.2f} of /healthz")
    module, rates = transformer(2000), []
    for workers in (n for n in (1, 2, 4, 8, 16) if n <= len(os.sched_getaffinity(0))):
        with Daemon("--workers", workers) as daemon:
            rates.append(requests_per_second(daemon, "/v1/partition?include=", module, 4 * workers))
        name = f"/v1/partition, 2,000 ops, --workers {workers}"
        print(f"  {name:38} {rates[-1]:8.0f} a second   {rates[-1] / rates[0]:.2f} times one worker")


def random_reshard(draw: random.Random, sizes: tuple[int, ...], hardware: str | None) -> bytes:
    names = "abcd"[: len(sizes)]
    mesh = {"axes": [{"name": name, "size": size} for name, size in zip(names, sizes, strict=True)]}
    request: dict[str, object] = {"mesh": mesh, "shape": [4096] * 4, "dtype": "bf16"}
    for end in ("from", "to"):
        places = [(name, draw.randrange(5)) for name in draw.sample(names, len(names))]
        request[end] = [[name for name, place in places if place == dim] for dim in range(4)]
    return json.dumps(request | ({"hardware": hardware} if hardware else {})).encode()


def processor_seconds(daemon: Daemon) -> float:
    threads = pathlib.Path(f"/proc/{daemon.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def reshards() -> None:
    """The daemon's processor time, against a reshard on two devices, over 100 random pairs of shardings each"""
    draw = random.Random(1)

    def spent(body: bytes) -> float:
        before = processor_seconds(daemon)
        for _ in range(REPEATS):
            post(daemon, "/v1/reshard", body)
        return (processor_seconds(daemon) - before) / REPEATS

    def times(sizes: tuple[int, ...], hardware: str | None) -> list[float]:
        return [spent(random_reshard(draw, sizes, hardware)) for _ in range(100)]

    with Daemon("--workers", 1) as daemon:
        peer = statistics.median(times((2,), None))
        print(f"  two devices take {1000 * peer:.2f} ms")
        for sizes in ((2, 4, 4), (8, 8, 8, 8)):
            for hardware in (None, "tpu-v5p", "h100"):
                seconds = times(sizes, hardware)
                median, most = statistics.median(seconds), max(seconds)
                name = f"{'x'.join(map(str, sizes))}, {hardware or 'one switch'}"
                usual = f"median {1000 * median:.2f} ms ({median / peer:.1f} times)"
                print(f"  {name:38} {usual}, most {1000 * most:.2f} ms")


def jit() -> None:
    """shardd.jit against jax.jit, on training steps for eight CPU devices"""
    if not importlib.util.find_spec("jax"):
        print("  skipped: name a PYTHON that has JAX")
        return
    with Daemon() as daemon:
        variables = {"SHARDD_URL": f"http://127.0.0.1:{daemon.port}", "PYTHONPATH": str(ROOT / "api/python")}
        variables["TF_CPP_MIN_LOG_LEVEL"] = "2"  # XLA warns at length of the bad annotations
        subprocess.run([sys.executable, "-B", ROOT / "tests/bench/jits.py"], env=os.environ | variables, check=True)


def main() -> None:
    sections = {section.__name__: section for section in (speed, scaling, constants, reshards, throughput, jit)}
    if unknown := set(sys.argv[1:]) - sections.keys():
        sys.exit(f"there is no section {min(unknown)}; use any of {', '.join(sections)}")
    for name in sys.argv[1:] or sections:
        print(f"{name}. {sections[name].__doc__}:", flush=True)
        sections[name]()


if __name__ == "__main__":
    main()
