"""What a module needs when XLA's CPU back end partitions and compiles it. Needs JAX 0.10.2."""

import functools
import math
import os
import re
import sys
from pathlib import Path
from typing import Any

MOST_DEVICES = 64
os.environ.update(JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES=str(MOST_DEVICES), TF_CPP_MIN_LOG_LEVEL="3")
sys.path.append(str(Path(__file__).parent.parent / "differential"))

import jax  # noqa: E402
import numpy as np  # noqa: E402
from devices import QUICK_COMPILE  # noqa: E402
from jax.extend.backend import get_backend, get_compile_options  # noqa: E402
from jaxlib.xla_client import DeviceList  # noqa: E402

# Without these, each collective has one operand, and the slices that follow it can be seen.
HIDING_PASSES = "fusion,cpu-all-reduce-combiner,fusion-wrapper"
COLLECTIVE = re.compile(r" (all-gather|all-reduce|reduce-scatter|all-to-all|collective-permute)\(")
REARRANGING = re.compile(r" (bitcast|copy|reshape|transpose)\(")


def compiled(module: str, count: int, disabled_passes: str = "") -> Any:
    if count > MOST_DEVICES:
        raise SystemExit(f"the module is for {count} devices, and the limit is {MOST_DEVICES}")
    devices = jax.devices()[:count]
    options = get_compile_options(1, count, np.array([devices]), env_options_overrides=QUICK_COMPILE)
    build = options.executable_build_options
    build.use_spmd_partitioning = build.use_shardy_partitioner = True
    build.allow_spmd_sharding_propagation_to_output = [True]
    build.allow_spmd_sharding_propagation_to_parameters = [True]
    build.debug_options.xla_disable_hlo_passes = disabled_passes
    return get_backend().compile_and_load(module, DeviceList(tuple(devices)), options)


@functools.lru_cache(maxsize=4)
def memory_bytes(module: str, count: int) -> int:
    """Arguments, outputs and temporaries, less what is aliased."""
    use = compiled(module, count).get_compiled_memory_stats()
    return int(use.argument_size_in_bytes + use.output_size_in_bytes + use.temp_size_in_bytes - use.alias_size_in_bytes)


def result_bytes(instruction: Any) -> int:
    types = re.findall(r"= (\(.*?\)|\S+) [\w-]+\(", instruction.to_string())[0]
    return sum(
        math.ceil(int(bits or 8) / 8) * math.prod(map(int, re.findall(r"\d+", shape)))
        for bits, shape in re.findall(r"[a-z]+(\d*)\w*\[([\d,]*)\]", types)
    )


def group_size(text: str) -> int:
    """XLA lists the groups, or gives their shape, or names the axes of a mesh that they lie along."""
    groups = text.partition("replica_groups=")[2]
    if groups.startswith("mesh"):
        along = re.findall(r"\{(.*?)\}", groups)[0]
        parts = re.findall(r"'(\w+)'(?::\(\d+\)(\d+))?", along)
        return math.prod(int(size or re.findall(rf"'{axis}'=(\d+)", groups)[0]) for axis, size in parts)
    first = re.findall(r"\d[\d,]*", groups)[0].split(",")
    return int(first[1]) if groups.startswith("[") else len(first)


def bytes_read(instruction: Any) -> int:
    """The most that any user takes of the result."""
    return max(
        (
            result_bytes(user)
            if " dynamic-slice(" in user.to_string()
            else bytes_read(user)
            if REARRANGING.search(user.to_string())
            else result_bytes(instruction)
            for user in instruction.users()
        ),
        default=result_bytes(instruction),
    )


def collective_bytes(instruction: Any, kind: str) -> float:
    """As in docs/costs.md. The CPU back end has an all-reduce and a slice where the others have a reduce-scatter."""
    size = sum(map(result_bytes, instruction.operands()))
    if kind == "collective-permute":
        return size
    group = group_size(instruction.to_string())
    if kind == "all-gather":
        return size * (group - 1)
    scattered = size - size / group
    return scattered + (max(bytes_read(instruction) - size / group, 0) if kind == "all-reduce" else 0)


@functools.lru_cache(maxsize=4)
def bytes_sent(module: str, count: int) -> float:
    """By one device. Every loop that sends must have a known count, and there may be no branches."""
    hlo = compiled(module, count, HIDING_PASSES).hlo_modules()[0]
    computations = {computation.name: computation for computation in hlo.computations()}

    def sent_by(instruction: Any) -> float:
        text = instruction.to_string()
        if kind := COLLECTIVE.search(text):
            return collective_bytes(instruction, kind[1])
        if " conditional(" in text:
            raise SystemExit("the module has a branch, which cannot be counted")
        inner = sum(sent_in(name) for name in re.findall(r"(?:body|condition|to_apply|calls)=%([\w.-]+)", text))
        return inner * int(re.findall(r'trip_count":\{"n":"(\d+)', text)[0]) if inner and " while(" in text else inner

    def sent_in(name: str) -> float:
        return sum(map(sent_by, computations[name].instructions()))

    return sent_in(re.findall(r"ENTRY %([\w.-]+)", hlo.to_string())[0])
