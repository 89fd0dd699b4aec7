"""Sets the plans that shardd chooses beside the strategies that were written for some training steps.

Each module takes its state and then its batch, and returns the new state first. Its arguments' and results' shardings
are taken off, and the plan may use no more memory than the written strategy does.

Each figure is a ratio to the written strategy's. `compute` is the plan's arithmetic alone, over the written strategy's
time. The XLA columns are for the plan's module, and the jit columns for its inputs and outputs alone.
"""

import argparse
import gzip
import json
import math
import re
import resource
import statistics
import subprocess
from collections.abc import Iterable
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


def under_xla(module: str, written: str, count: int) -> tuple[float, float]:
    """Bytes sent and memory, against those of the written strategy."""
    from xla_costs import bytes_sent, memory_bytes

    return (
        bytes_sent(module, count) / bytes_sent(written, count),
        memory_bytes(module, count) / memory_bytes(written, count),
    )


def with_only_ports(bare: str, found: dict[str, Any], shardd: str) -> str:
    """What jax.jit would be given: XLA drops the shardings that are written on ops."""
    ports = {port["name"]: port["sharding"] for port in found["inputs"] + found["outputs"]}
    request = {"graph": {"stablehlo": bare}, "shardings": ports, "include": ["stablehlo"]}
    annotated: str = run(shardd, "propagate", request)[0]["stablehlo"]
    return re.sub(r"sdy\.sharding = #sdy\.sharding_per_value<\[.*?\]>\]>", "unused.sharding", annotated)


def compare(options: argparse.Namespace, path: Path) -> tuple[dict[str, float], str]:
    """Ratios to the written strategy, by column, and a word on the search."""
    data = path.read_bytes()
    module = (gzip.decompress(data) if path.suffix == ".gz" else data).decode("utf-8-sig")
    hardware = {"flops_per_second": options.flops_per_byte * LINK_RATE, "link_bytes_per_second": LINK_RATE}
    request: dict[str, Any] = {"graph": {"stablehlo": module}, "hardware": hardware, "include": []}
    written, _ = run(options.shardd, "partition", request)
    bare = re.sub(r"sdy\.sharding = #sdy\.sharding<[^>]*>", "unused.sharding", module)
    request |= {
        "graph": {"stablehlo": bare},
        "include": ["stablehlo"],
        "memory_limit_bytes": written["cost"]["peak_memory_bytes"],
        "ties": [[i, i] for i in range(len(written["inputs"]) - 1)],
    }
    found, seconds = run(options.shardd, "plan", request)
    keys = {"time": "step_seconds", "bytes": "bytes_sent", "memory": "peak_memory_bytes"}
    ratios = {column: found["cost"][key] / written["cost"][key] for column, key in keys.items()}
    ratios["compute"] = found["cost"]["compute_seconds"] / written["cost"]["step_seconds"]
    if options.xla:
        count = max(math.prod(axis["size"] for axis in mesh["axes"]) for mesh in found["meshes"].values())
        for prefix, text in (("XLA", found["stablehlo"]), ("jit", with_only_ports(bare, found, options.shardd))):
            ratios[f"{prefix} bytes"], ratios[f"{prefix} memory"] = under_xla(text, module, count)
    search = f"{seconds:.1f} s, {len(found['plan']['constraints'])} constraints"
    return ratios, search + ("" if found["plan"]["finished"] else ", cut short")


def show(name: str, cells: Iterable[object], remark: str = "") -> None:
    columns = "".join(f"{cell:11.3f}" if isinstance(cell, float) else f"{cell:>11}" for cell in cells)
    print(f"{name:20}{columns}  {remark}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("modules", nargs="+", type=Path, metavar="MODULE", help="StableHLO text; may be gzipped")
    parser.add_argument("--shardd", default="build/shardd")
    parser.add_argument("--flops-per-byte", type=float, default=2000, help="the hardware's balance")
    parser.add_argument("--xla", action="store_true", help="also compile both with XLA; needs JAX 0.10.2")
    options = parser.parse_args()
    rows: list[dict[str, float]] = []
    for path in options.modules:
        ratios, search = compare(options, path)
        if not rows:
            show("module", ratios)
        rows.append(ratios)
        show(path.name.removesuffix(".gz").removesuffix(".mlir"), ratios.values(), search)
    for name, summary in (("least", min), ("geometric mean", statistics.geometric_mean), ("most", max)):
        show(name, [summary([row[column] for row in rows]) for column in rows[0]])


if __name__ == "__main__":
    main()
