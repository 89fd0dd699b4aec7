"""Has Prometheus's own promtool parse and lint /metrics."""

import subprocess

from daemon import Daemon
from samples import MLP

with Daemon() as running:
    running.post("/v1/partition", MLP)
    running.get("/nowhere")
    subprocess.run(["promtool", "check", "metrics"], input=running.get("/metrics").body, check=True)
