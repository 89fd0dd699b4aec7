"""Sets the plans that shardd chooses beside the strategies that were written for some training steps.

Each module takes its state and then its batch, and returns the new state first. Its arguments' and results' shardings
are taken off, and the plan may use no more memory than the written strategy does.
"""

import argparse
import gzip
import json
import re
import resource
import statistics
import subprocess
from pathlib import Path
from typing import Any

LINK_RATE = 1e11


def run(shardd: str, command: str, request: dict[str, Any]) -> tuple[dict[str, Any], float]:
    """The reply, and the processor time that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([shardd, command, "-", "--json"], input=json.dumps(request), text=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return json.loads(done.stdout), after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(shardd: str, path: Path, flops_per_byte: float) -> float:
    data = path.read_bytes()
    module = (gzip.decompress(data) if path.suffix == ".gz" else data).decode("utf-8-sig")
    hardware = {"flops_per_second": flops_per_byte * LINK_RATE, "link_bytes_per_second": LINK_RATE}
    request: dict[str, Any] = {"graph": {"stablehlo": module}, "hardware": hardware, "include": []}
    written, _ = run(shardd, "partition", request)
    request["graph"] = {"stablehlo": re.sub(r"sdy\.sharding = #sdy\.sharding<[^>]*>", "unused.sharding", module)}
    request["memory_limit_bytes"] = written["cost"]["peak_memory_bytes"]
    request["ties"] = [[i, i] for i in range(len(written["inputs"]) - 1)]
    found, seconds = run(shardd, "plan", request)
    time, memory = (found["cost"][key] / written["cost"][key] for key in ("step_seconds", "peak_memory_bytes"))
    name = path.name.removesuffix(".gz").removesuffix(".mlir")
    search = f"{seconds:6.1f} s" + ("" if found["plan"]["finished"] else ", cut short")
    print(f"{name:24} {time:6.3f} {memory:7.3f} {len(found['plan']['constraints']):12} {search}", flush=True)
    return float(time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("modules", nargs="+", type=Path, metavar="MODULE", help="StableHLO text; may be gzipped")
    parser.add_argument("--shardd", default="build/shardd")
    parser.add_argument("--flops-per-byte", type=float, default=2000, help="the hardware's balance")
    options = parser.parse_args()
    print(f"{'module':24} {'time':>6} {'memory':>7} {'constraints':>12} {'search':>8}")
    ratios = [compare(options.shardd, path, options.flops_per_byte) for path in options.modules]
    print(f"time: {min(ratios):.2f} to {max(ratios):.2f}, geometric mean {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
