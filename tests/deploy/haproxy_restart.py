"""Real HAProxy, with the configuration in deploy/, before two daemons."""

import collections
import concurrent.futures
import os
import shutil
import socket
import subprocess
import threading
import unittest

from daemon import ROOT, DaemonTest, Endpoint, free_port, wait_until
from samples import SMALL, padded

FLAGS = "--drain-delay", 2
SERVED = 'shardd_requests_total{route="/v1/propagate",status="200"}'


class RollingRestartTest(DaemonTest):
    def start_haproxy(self, first, second):
        program = shutil.which("haproxy", path=os.environ["PATH"] + ":/usr/sbin")
        self.assertIsNotNone(program, "install the haproxy package")
        nameserver = self.enterContext(socket.socket(type=socket.SOCK_DGRAM))  # Never asked.
        nameserver.bind(("127.0.0.1", 0))
        proxy = Endpoint(free_port())
        ports = {
            "LISTEN": proxy.port,
            "FIRST_DAEMON": first.port,
            "SECOND_DAEMON": second.port,
            "NAMESERVER": nameserver.getsockname()[1],
        }
        process = subprocess.Popen(
            [program, "-q", "-f", ROOT / "deploy/haproxy.cfg"],
            env={name: f"127.0.0.1:{port}" for name, port in ports.items()},
            stdout=subprocess.DEVNULL,
        )
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)
        wait_until(proxy.is_healthy, "HAProxy")
        return proxy

    def test_restart_under_load_loses_no_request(self):
        first, second = self.start(*FLAGS), self.start()
        proxy = self.start_haproxy(first, second)
        is_over = threading.Event()

        def send_requests(body):
            statuses = collections.Counter()
            while not is_over.wait(0.002):
                statuses[proxy.post("/v1/propagate", body).status] += 1
            return statuses

        def wait_for_load_on(daemon):
            wait_until(lambda: daemon.metrics().get(SERVED, 0) >= 50, "load")

        # HAProxy can send the small body again, but not the large one.
        bodies = [SMALL, padded(200_000)] * 3
        with concurrent.futures.ThreadPoolExecutor(len(bodies)) as clients:
            results = clients.map(send_requests, bodies)
            try:
                wait_for_load_on(first)
                first.stop()
                wait_for_load_on(self.start("--port", first.port))
            finally:
                is_over.set()
        self.assertEqual(list(sum(results, collections.Counter())), [200])


if __name__ == "__main__":
    unittest.main()
