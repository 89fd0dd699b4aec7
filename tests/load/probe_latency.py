"""Times /healthz while every worker is busy, jobs are queued, and clients sit idle. Fails past 50 ms."""

import concurrent.futures
import contextlib
import statistics
import sys
import threading
import time

from daemon import Daemon, wait_until
from samples import LONG_JOB, LONG_JOB_PATH

PROBES, IDLE_CLIENTS, LIMIT_MILLISECONDS = 1000, 500, 50


def keep_busy(daemon, is_over):
    while not is_over.is_set():
        assert daemon.post(LONG_JOB_PATH, LONG_JOB).status == 200


def time_probe(daemon):
    time.sleep(0.005)
    started = time.perf_counter()
    assert daemon.is_healthy()
    return (time.perf_counter() - started) * 1000


def main():
    is_over = threading.Event()
    with Daemon() as daemon, contextlib.ExitStack() as cleanup:
        workers = int(daemon.metrics()["shardd_workers"])
        clients = cleanup.enter_context(concurrent.futures.ThreadPoolExecutor(2 * workers))
        cleanup.callback(is_over.set)
        loads = [clients.submit(keep_busy, daemon, is_over) for _ in range(2 * workers)]
        for _ in range(IDLE_CLIENTS):
            cleanup.enter_context(daemon.connect())
        wait_until(lambda: daemon.metrics()["shardd_jobs_queued"], "a queue")
        times = [time_probe(daemon) for _ in range(PROBES)]
    for load in loads:
        load.result()
    print(f"/healthz with {workers} busy workers: median {statistics.median(times):.1f} ms, worst {max(times):.1f} ms")
    return max(times) > LIMIT_MILLISECONDS


if __name__ == "__main__":
    sys.exit(main())
