"""Rewrites the parts of a valid program that XLA's CPU back end cannot run, or runs wrongly."""

import math
import re
from typing import Any

import jax
import numpy as np
from draw import Array
from jax import lax
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import mlir

RAGGED_DOT = re.compile(r'"chlo\.ragged_dot"(\(.*?\)) (.*) : (\(.*\) -> tensor<.*>)')
SLICE = re.compile(r'(%\w+) = ("?stablehlo\.(?:dynamic_slice|gather)\b.* -> (tensor<.*>))')
FFT = re.compile(r'(%\w+) = ("?stablehlo\.fft.* -> (tensor<((?:\d+x)+)(.*)>))')


def rows_of_groups(sizes: Array, count: int) -> list[Array]:
    """For each group, a column that says which of `count` rows are its own."""
    row, begin, columns = lax.broadcasted_iota(np.int32, (count, 1), 0), np.int32(0), []
    for size in lax.split(sizes, [1] * sizes.size):
        end = begin + size.reshape(())
        columns.append((begin <= row) & (row < end))
        begin = end
    return columns


def kept(rows: Array, x: Array) -> Array:
    return lax.select(lax.broadcast_in_dim(rows, x.shape, (0, 1)), x, lax.full_like(x, 0))


def by_rows(lhs: Array, rhs: Array, sizes: Array) -> Array:
    groups = rows_of_groups(sizes, lhs.shape[0])
    return sum(kept(rows, lax.dot(lhs, lax.index_in_dim(rhs, i, keepdims=False))) for i, rows in enumerate(groups))


def over_rows(lhs: Array, rhs: Array, sizes: Array) -> Array:
    products = [lax.dot(kept(rows, lhs).T, kept(rows, rhs)) for rows in rows_of_groups(sizes, lhs.shape[0])]
    return lax.concatenate([lax.expand_dims(product, [0]) for product in products], 0)


def without_ragged_dots(program: str) -> str:
    """Each becomes a call of plain dots. Only the two forms that the generator draws are known."""
    functions: list[str] = []

    def as_call(found: re.Match[str]) -> str:
        shapes = [tuple(map(int, sizes.split("x"))) for sizes in re.findall(r"tensor<([\dx]+)x", found[3])]
        operands = map(jax.ShapeDtypeStruct, shapes, (np.float32, np.float32, np.int32))
        module = jax.jit(by_rows if "rhs_group" in found[2] else over_rows).lower(*operands).as_text()
        name = f"@ragged_dot_{len(functions)}"
        functions.append(
            module[module.index("func.func") : module.rindex("}")].replace("public @main", f"private {name}")
        )
        return f"func.call {name}{found[1]} : {found[3]}"

    program = RAGGED_DOT.sub(as_call, program)
    return program.replace("func.func", "".join(functions) + "func.func", 1)


def with_flattened_ffts(program: str) -> str:
    """XLA lets a later all-gather choose a transform's layout, and then cannot run it. A flat tensor has only one."""

    def flattened(found: re.Match[str]) -> str:
        name, op, shaped, sizes, element = found.groups()
        flat, made = f"tensor<{math.prod(map(int, sizes.split('x')[:-1]))}x{element}>", f"%fft{name[1:]}"
        return f"""{made} = {op}
            {made}.flat = stablehlo.reshape {made} : ({shaped}) -> {flat}
            {made}.kept = stablehlo.optimization_barrier {made}.flat : {flat}
            {name} = stablehlo.reshape {made}.kept : ({flat}) -> {shaped}"""

    return FFT.sub(flattened, program)


def pad_explicitly(op: Any) -> Any:
    if op.name != "stablehlo.convolution" or "padding" not in op.attributes:
        return ir.WalkResult.ADVANCE
    padding = np.array(ir.DenseIntElementsAttr(op.attributes["padding"]))
    if padding.min(initial=0) >= 0:
        return ir.WalkResult.ADVANCE
    spatial = stablehlo.ConvDimensionNumbers(op.attributes["dimension_numbers"]).input_spatial_dimensions
    amounts = np.zeros((3, op.operands[0].type.rank), np.int64)
    amounts[:2, spatial] = padding.T
    del op.attributes["padding"]
    if "lhs_dilation" in op.attributes:
        amounts[2, spatial] = np.array(list(op.attributes["lhs_dilation"])) - 1
        del op.attributes["lhs_dilation"]
    with ir.InsertionPoint(op), op.location:
        zero = stablehlo.constant(ir.DenseElementsAttr.get(np.zeros((), np.float32)))
        op.operands[0] = stablehlo.optimization_barrier([stablehlo.pad(op.operands[0], zero, *amounts.tolist())])
    return ir.WalkResult.ADVANCE


def without_cropping_convolutions(program: str) -> str:
    """XLA gets some convolutions with negative padding wrong, on one device too: a kernel of 2, padded by -1 and 1."""
    if not re.search(r"stablehlo\.convolution.*pad(ding)? = (dense<)?[][\d, ]*-\d", program):
        return program
    with mlir.make_ir_context():
        module = ir.Module.parse(program)
        module.operation.walk(pad_explicitly)
        return str(module)


def with_fenced_slices(program: str) -> str:
    """XLA merges nested dynamic slices wrongly if a start is out of range. Only the reference gets this help."""

    def fenced(found: re.Match[str]) -> str:
        name, op, result = found.groups()
        return f"%cut{name[1:]} = {op}\n{name} = stablehlo.optimization_barrier %cut{name[1:]} : {result}"

    return SLICE.sub(fenced, program)


def closed(program: str) -> str:
    return without_cropping_convolutions(with_flattened_ffts(without_ragged_dots(program)))
