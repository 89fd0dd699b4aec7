"""Loops, branches, calls, barriers and manual computations."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from draw import Array, Draw, kind, step
from jax import lax


def body(draw: Draw) -> Callable[[Array], Array]:
    """A function of a few steps that keeps its argument's shape."""

    def apply(x: Array) -> Array:
        draw.depth += 1
        x = draw.tame(x)
        for _ in range(draw.between(1, 2) if draw.depth < 3 else 0):
            x = step(draw, x, keep_shape=True)
        draw.depth -= 1
        return x

    return draw.repeatable(apply)


@kind(keeps_shape=True)
def scan(draw: Draw, x: Array) -> Array:
    apply, layers = body(draw), draw.fresh((draw.between(1, 4), *x.shape))
    x, kept = lax.scan(lambda carry, layer: (apply(carry + layer), carry), x, layers, reverse=draw.chance(0.3))
    return x + kept[0] if draw.chance(0.5) else x


@kind(keeps_shape=True)
def accumulate(draw: Draw, x: Array) -> Array:
    """A sum that may be sunk out of its loop, of products with a weight whose reshard may be hoisted."""
    inner, count = draw.size(), draw.between(1, 3)
    weight, batches = draw.fresh((inner, x.shape[-1])), draw.fresh((count, *x.shape[:-1], inner))
    start = x if draw.chance(0.5) else jnp.zeros_like(x)
    draw.growth += 1
    return x + lax.scan(lambda total, batch: (total + batch @ draw.constrain(weight), None), start, batches)[0]


@kind(0.7, keeps_shape=True, differentiable=False)
def loop(draw: Draw, x: Array) -> Array:
    apply, limit, watches = body(draw), draw.fresh((), 0, 3, np.int32), draw.chance(0.5)

    def goes_on(state: tuple[Array, Array]) -> Array:
        return (state[0] < limit) & (state[1].max() < 9 if watches else True)

    return lax.while_loop(goes_on, lambda state: (state[0] + 1, apply(state[1])), (np.int32(0), x))[1]


@kind(keeps_shape=True)
def branch(draw: Draw, x: Array) -> Array:
    index = draw.indices((), 1) if draw.chance(0.7) else (x.sum() > 0).astype(np.int32)
    result = lax.switch(index, [body(draw) for _ in range(draw.between(2, 3))], x)
    draw.growth = 2
    return result


@kind(keeps_shape=True)
def call(draw: Draw, x: Array) -> Array:
    function = draw.one_of(jax.jit, jax.checkpoint)(body(draw))
    return function(draw.constrain(function(x))) if draw.chance(0.5) else function(x)


@kind(0.5, keeps_shape=True)
def barrier(draw: Draw, x: Array) -> Array:
    first, second = lax.optimization_barrier((x, draw.fresh(x.shape)))
    return first + second


@kind(2, keeps_shape=True)
def manual(draw: Draw, x: Array) -> Array:
    """A shard_map over one axis, with the others free or not, and its meaning on a stack of shards."""
    axis, dim = draw.one_of(*draw.axes), draw.dim(x)
    count, size, others_free = draw.axes[axis], x.shape[dim], draw.chance(0.6)
    ring = [(i, (i + 1) % count) for i in range(count)]
    work = draw.one_of(
        lambda a: a + lax.psum(a, axis),
        lambda a: lax.ppermute(a, axis, ring),
        lambda a: a + lax.all_gather(a, axis)[-1],
        lambda a: a + lax.axis_index(axis).astype(np.float32),
        lambda a: lax.rev(a, [0]) + a.sum(-1, keepdims=True),
        lambda a: lax.psum_scatter(jnp.stack([a + i for i in range(count)]), axis),
    )
    x = lax.pad(draw.about_to_grow(x), np.float32(0), [(0, -size % count * (d == dim), 0) for d in range(x.ndim)])
    if draw.mesh is None:
        stack = x.reshape(*x.shape[:dim], count, -1, *x.shape[dim + 1 :])
        x = jax.vmap(work, dim, dim, axis_name=axis)(stack).reshape(x.shape)
    else:
        spec, manual_axes = jax.P(*[None] * dim, axis), {axis} if others_free else set(draw.axes)
        x = jax.shard_map(work, mesh=draw.mesh, in_specs=spec, out_specs=spec, axis_names=manual_axes)(x)
    return lax.slice_in_dim(x, 0, size, axis=dim)
