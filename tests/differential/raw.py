"""Traces StableHLO ops that JAX itself never emits."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from draw import Array
from jax.extend.core import Primitive
from jax.interpreters import mlir

RAW = Primitive("raw")
RAW.multiple_results = True
RAW.def_abstract_eval(lambda *_, shapes, build: [jax.core.ShapedArray(shape, np.float32) for shape in shapes])
mlir.register_lowering(RAW, lambda _, *operands, shapes, build: list(build(*operands)))


def raw(build: Callable[..., Any], shapes: Sequence[Sequence[int]], *operands: Array) -> list[Array]:
    """`build` takes MLIR values, and returns float32 ones of these shapes."""
    return list(RAW.bind(*operands, shapes=tuple(map(tuple, shapes)), build=build))


def amended(function: Callable[..., Array], name: str, attribute: Callable[[], Any], *operands: Array) -> Array:
    """`function`, with one more attribute on the op that makes its result."""

    def lower(context: Any, *values: Any) -> Any:
        results = mlir.lower_fun(function, multiple_results=False)(context, *values)
        results[0].owner.attributes[name] = attribute()
        return results

    primitive = Primitive("amended")
    primitive.def_abstract_eval(lambda *_: jax.core.ShapedArray(shape, np.float32))
    mlir.register_lowering(primitive, lower)
    shape = jax.eval_shape(function, *operands).shape
    return primitive.bind(*operands)
