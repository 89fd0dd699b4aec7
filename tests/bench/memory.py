"""Sets shardd's peak memory beside XLA's memory_analysis(), on XLA's CPU back end.

For each module that JAX lowered, it gives the peak that shardd reports, what XLA needs to run shardd's per-device
program, and what XLA needs when it partitions the module itself. Needs JAX 0.10.2.
"""

import argparse
import gzip
import json
import math
import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from xla_costs import memory_bytes

# isort: split
from devices import ELEMENTS, as_manual  # xla_costs sets JAX up, and puts this on the path

# Small models stand for large ones when FLOPs are made dearer in proportion.
SMALL_MODEL_HARDWARE = '{"flops_per_second": 3.2e12, "link_bytes_per_second": 1e11}'


def partition(shardd: str, module: str, hardware: str) -> dict[str, Any]:
    request = {"graph": {"stablehlo": module}, "hardware": json.loads(hardware), "include": ["program"]}
    done = subprocess.run(
        [shardd, "partition", "-", "--json"], input=json.dumps(request), text=True, capture_output=True
    )
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    reply: dict[str, Any] = json.loads(done.stdout)
    return reply


def shards(reply: dict[str, Any]) -> list[list[np.ndarray]]:
    """Arrays like one device's inputs, and like its outputs."""
    dtypes = {element: name for name, element in ELEMENTS.items()}
    return [
        [np.broadcast_to(np.zeros((), dtypes[port["dtype"]]), port["local_shape"]) for port in reply[ports]]
        for ports in ("inputs", "outputs")
    ]


def summarise(title: str, ratios: list[float], within: int, bound: str) -> None:
    print(
        f"{title}: {min(ratios):.2f} to {max(ratios):.2f}, geometric mean {statistics.geometric_mean(ratios):.2f}; "
        f"{within} of {len(ratios)} within {bound}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("modules", nargs="+", type=Path, metavar="MODULE", help="StableHLO text; may be gzipped")
    parser.add_argument("--shardd", default="build/shardd")
    parser.add_argument("--hardware", default=SMALL_MODEL_HARDWARE, metavar="JSON", help="the request's field")
    parser.add_argument(
        "--most", type=float, default=1.1, help="fail if shardd's program needs more than this times XLA's"
    )
    options = parser.parse_args()
    estimates, programs = [], []
    print(f"{'module':24} {'reported':>10} {'ours':>10} {'XLA':>10}  reported/ours  ours/XLA")
    for path in options.modules:
        data = path.read_bytes()
        module = (gzip.decompress(data) if path.suffix == ".gz" else data).decode("utf-8-sig")
        # The wrapper around a per-device program donates nothing, so neither does the module.
        module = re.sub(r"jax\.buffer_donor|tf\.aliasing_output", r"unused.\g<0>", module)
        reply = partition(options.shardd, module, options.hardware)
        count = max(math.prod(axis["size"] for axis in mesh["axes"]) for mesh in reply["meshes"].values())
        reported = reply["cost"]["peak_memory_bytes"]
        ours = memory_bytes(as_manual(reply["program"], count, *shards(reply)), count)
        theirs = memory_bytes(module, count)
        estimates.append(reported / ours)
        programs.append(ours / theirs)
        name = path.name.removesuffix(".gz").removesuffix(".mlir")
        print(f"{name:24} {reported:10} {ours:10} {theirs:10}  {estimates[-1]:13.2f}  {programs[-1]:8.2f}", flush=True)
    summarise("reported/ours", estimates, sum(abs(ratio - 1) <= 0.25 for ratio in estimates), "25%")
    summarise("ours/XLA", programs, sum(ratio <= options.most for ratio in programs), f"{options.most} times")
    sys.exit(max(programs) > options.most)


if __name__ == "__main__":
    main()
