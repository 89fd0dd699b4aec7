"""Gathers, scatters and dynamic slices, with indices in and out of range."""

import jax.numpy as jnp
import numpy as np
from draw import Array, Draw, kind, replaced
from jax import lax


def starts_in(draw: Draw, x: Array) -> list[Array]:
    return [draw.indices((), size) if draw.chance(0.6) else np.int32(draw.between(0, size)) for size in x.shape]


def part_of(draw: Draw, x: Array) -> list[int]:
    return [draw.one_of(size, draw.between(1, size)) for size in x.shape]


@kind(2)
def dynamic_slice(draw: Draw, x: Array) -> Array:
    return lax.dynamic_slice(x, starts_in(draw, x), part_of(draw, x), allow_negative_indices=False)


@kind(2, keeps_shape=True)
def dynamic_update(draw: Draw, x: Array) -> Array:
    return lax.dynamic_update_slice(x, draw.fresh(part_of(draw, x)), starts_in(draw, x), allow_negative_indices=False)


@kind()
def take(draw: Draw, x: Array) -> Array:
    dim = draw.dim(x)
    indices = draw.indices([draw.between(1, 7) for _ in range(draw.between(1, 2))], x.shape[dim])
    return jnp.take(x, indices, dim, mode=draw.one_of("clip", "fill"), fill_value=1)


@kind()
def take_along(draw: Draw, x: Array) -> Array:
    dim = draw.dim(x)
    indices = draw.indices(replaced(x.shape, dim, draw.size()), x.shape[dim])
    if dim == 0 or draw.chance(0.6):
        return jnp.take_along_axis(x, indices, dim, mode="clip")
    places = [lax.broadcasted_iota(np.int32, indices.shape, d) for d in range(x.ndim)]
    return x.at[(*places[:dim], indices, *places[dim + 1 :])].get(mode="clip")


class Windows:
    """The dimension numbers that a gather and a scatter have in common."""

    def __init__(self, draw: Draw, x: Array) -> None:
        dims = draw.order(x.ndim)
        self.batch = tuple(dims[: draw.between(0, min(x.ndim - 1, 1))])
        others = dims[len(self.batch) :]
        self.indexed = tuple(others[: draw.between(1, len(others))])
        self.collapsed = tuple(sorted(d for d in self.indexed if draw.chance(0.6)))
        self.sizes = [1 if d in self.batch + self.collapsed else size for d, size in enumerate(part_of(draw, x))]
        window = [size for d, size in enumerate(self.sizes) if d not in self.batch + self.collapsed]
        outer = [x.shape[d] for d in self.batch] + [draw.between(1, 8)]
        self.indices = draw.indices([*outer, len(self.indexed)], x.shape[self.indexed[0]])
        rank = len(window) + len(outer)
        self.window_dims = tuple(sorted(draw.order(rank)[: len(window)]))
        self.shape = [(window if d in self.window_dims else outer).pop(0) for d in range(rank)]
        self.numbers = (self.window_dims, self.collapsed, self.indexed, self.batch, (0,) * len(self.batch))


@kind(2)
def gather(draw: Draw, x: Array) -> Array:
    windows = Windows(draw, x)
    numbers = lax.GatherDimensionNumbers(*windows.numbers)
    mode = "clip" if draw.differentiable else "promise_in_bounds"  # which leaves clamping to the op itself
    return lax.gather(x, windows.indices, numbers, windows.sizes, mode=mode)


@kind(3, keeps_shape=True)
def scatter(draw: Draw, x: Array) -> Array:
    windows = Windows(draw, x)
    numbers = lax.ScatterDimensionNumbers(*windows.numbers)
    apply = draw.one_of(lax.scatter_add, lax.scatter_add, lax.scatter_max, lax.scatter_min, lax.scatter_mul)
    apply = lax.scatter_add if draw.differentiable else apply
    updates = draw.fresh(windows.shape, *((-1, 1) if apply is lax.scatter_mul else (-3, 3)))
    return apply(x, windows.indices, updates, numbers, mode="drop")


@kind(keeps_shape=True)
def scatter_set(draw: Draw, x: Array) -> Array:
    dim = draw.dim(x)
    distinct = draw.order(x.shape[dim] + 2)[: draw.between(1, x.shape[dim])]
    indices = draw.given(np.array(distinct, np.int32))
    updates = draw.fresh(replaced(x.shape, dim, len(distinct)))
    return x.at[(*[slice(None)] * dim, indices)].set(updates, mode="drop", unique_indices=draw.chance(0.5))
