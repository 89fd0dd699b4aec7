"""Elementwise ops, contractions, reductions, and ops that only move elements."""

import math
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from draw import Array, Draw, kind, replaced
from jax import lax


def in_any_type(draw: Draw, x: Array, move: Callable[[Array], Array]) -> Array:
    if draw.differentiable or draw.chance(0.7):
        return move(x)
    dtype = draw.one_of(np.int32, np.int8, np.bool_, jnp.bfloat16, np.complex64)
    return jnp.real(move(draw.tame(x).astype(dtype))).astype(np.float32)


@kind(2, keeps_shape=True)
def elementwise(draw: Draw, x: Array) -> Array:
    other = draw.fresh([size if draw.chance(0.8) else 1 for size in x.shape])
    apply = draw.one_of(jnp.add, jnp.subtract, jnp.maximum, lambda a, b: jnp.where(b > 0, a, -a))
    return draw.about_to_grow(x) * other if draw.chance(0.25) else apply(x, other)


@kind(keeps_shape=True)
def unary(draw: Draw, x: Array) -> Array:
    return draw.one_of(lax.neg, lax.abs, lambda a: a + 2, lambda a: 2 * a, lambda a: jnp.clip(a, -2, 3))(x)


@kind(keeps_shape=True)
def add_source(draw: Draw, x: Array) -> Array:
    table = (np.arange(x.size, dtype=np.float32) % 7).reshape(x.shape)
    return x + (table if draw.chance(0.5) else lax.broadcasted_iota(np.float32, x.shape, draw.dim(x)))


@kind(0.5, keeps_shape=True, differentiable=False)
def bitcast(draw: Draw, x: Array) -> Array:
    parts = draw.constrain(lax.bitcast_convert_type(x.astype(np.int32), draw.one_of(np.uint8, np.int16, np.uint32)))
    return lax.bitcast_convert_type(parts, np.int32).astype(np.float32)


@kind()
def transpose(draw: Draw, x: Array) -> Array:
    return lax.transpose(x, draw.order(x.ndim))


@kind()
def broadcast(draw: Draw, x: Array) -> Array:
    dim = draw.between(0, x.ndim)
    shape = (*x.shape[:dim], draw.between(1, 6), *x.shape[dim:])
    return lax.broadcast_in_dim(x, shape, [d for d in range(x.ndim + 1) if d != dim])


@kind(3)
def reshape(draw: Draw, x: Array) -> Array:
    kept = draw.between(0, x.ndim - 1)
    shape, rest = list(x.shape[:kept]), math.prod(x.shape[kept:])
    for _ in range(draw.between(0, 2)):
        shape.append(draw.one_of(*(n for n in range(1, rest + 1) if rest % n == 0)))
        rest //= shape[-1]
    return lax.reshape(x, (*shape, rest))


@kind(3)
def dot(draw: Draw, x: Array) -> Array:
    dims, split = draw.order(x.ndim), draw.between(0, min(x.ndim, 2))
    contracted, batch = dims[:split], dims[split : split + draw.between(0, 1)]
    sizes = [x.shape[d] for d in contracted + batch] + [draw.size()] * draw.chance(0.85)
    order = draw.order(len(sizes))
    other = draw.fresh([sizes[i] for i in order])
    places = [order.index(i) for i in range(len(contracted + batch))]
    return lax.dot_general(draw.about_to_grow(x), other, ((contracted, places[:split]), (batch, places[split:])))


@kind(2, keeps_shape=True)
def sum_of_products(draw: Draw, x: Array) -> Array:
    x, size = draw.about_to_grow(x), x.shape[-1]
    if size > 48:
        return x + x.sum(-1, keepdims=True)
    first, second = (x @ draw.fresh((size, size), -1, 1) for _ in range(2))
    return draw.one_of(jnp.add, jnp.subtract, lambda a, b: a + b + x, lambda a, b: 2 * a - b + 1)(first, second)


@kind(2)
def reduce(draw: Draw, x: Array) -> Array:
    return draw.one_of(lax.reduce_sum, lax.reduce_sum, lax.reduce_max, lax.reduce_min)(
        draw.about_to_grow(x), draw.dims(x)
    )


@kind(differentiable=False)
def reduce_otherwise(draw: Draw, x: Array) -> Array:
    dims = draw.dims(x)
    return draw.one_of(
        lambda: jnp.any(x > 2, dims),
        lambda: jnp.all(x > -3, dims),
        lambda: jnp.prod(jnp.where(x > 0, 1.0, -1.0), dims),
        lambda: lax.reduce(x.astype(np.int32) & 7, np.int32(0), lax.bitwise_xor, dims),
        lambda: lax.reduce(x, np.float32(1), lax.max, dims),
        lambda: jnp.argmax(x, dims[0]),
        lambda: jnp.argmin(x, dims[-1]),
    )().astype(np.float32)


@kind(0.5, exact=False)
def softmax(draw: Draw, x: Array) -> Array:
    powers = jnp.exp(draw.tame(x))
    return powers / powers.sum(draw.dim(x), keepdims=True)


@kind(3)
def static_slice(draw: Draw, x: Array) -> Array:
    starts, limits, strides = [0] * x.ndim, list(x.shape), [1] * x.ndim
    for dim in draw.dims(x):
        starts[dim] = draw.one_of(0, draw.between(0, x.shape[dim] - 1))
        limits[dim] = draw.one_of(x.shape[dim], draw.between(starts[dim] + 1, x.shape[dim]))
        strides[dim] = draw.one_of(1, 1, 1, 2, 3, 5)
    return in_any_type(draw, x, lambda a: lax.slice(a, starts, limits, strides))


@kind(3)
def pad(draw: Draw, x: Array) -> Array:
    config = [(0, 0, 0)] * x.ndim
    for dim in draw.dims(x)[:2]:
        low, high, interior = draw.between(-3, 7), draw.between(-3, 7), draw.one_of(0, 0, 1, 2)
        if min(low, 0) + min(high, 0) + x.shape[dim] > 0:
            config[dim] = (low, high, interior)
    fill = draw.fresh(())
    return in_any_type(draw, x, lambda a: lax.pad(a, fill.astype(a.dtype), config))


@kind(3)
def concatenate(draw: Draw, x: Array) -> Array:
    dim, parts = draw.dim(x), [x]
    for _ in range(draw.between(1, 3)):
        shape, start = replaced(x.shape, dim, draw.size()), draw.between(0, x.shape[dim] - 1)
        if draw.chance(0.5):
            part = draw.fresh(shape) if draw.chance(0.7) else lax.full(shape, 2, np.float32)
        else:
            part = lax.slice_in_dim(x, start, draw.between(start, x.shape[dim]), axis=dim)
        parts.insert(draw.between(0, len(parts)), part)
    return lax.concatenate(parts, dim)


@kind(2, keeps_shape=True)
def reverse(draw: Draw, x: Array) -> Array:
    dims = draw.dims(x)
    return in_any_type(draw, x, lambda a: lax.rev(a, dims))


@kind(2, keeps_shape=True)
def roll(draw: Draw, x: Array) -> Array:
    dims = draw.dims(x)[:2]
    return jnp.roll(x, [draw.between(-9, 9) for _ in dims], dims)


@kind(0.3, differentiable=False, exact=False)
def empty(draw: Draw, x: Array) -> Array:
    dim = draw.dim(x)
    nothing = draw.constrain(lax.slice_in_dim(x, 0, 0, axis=dim))
    return nothing.sum(dim) if draw.chance(0.5) else lax.pad(nothing, np.float32(3), [(1, 1, 0)] * x.ndim)
