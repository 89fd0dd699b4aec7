"""The random choices that make up one program, and the inputs that it asks for on the way."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

Array = Any
Shape = tuple[int, ...]

SIZES = (1, 2, 3, 4, 5, 6, 6, 7, 8, 9, 11, 12, 12, 13, 24)
MOST_ELEMENTS = 1500


@dataclass
class Input:
    data: np.ndarray
    spec: jax.P | None


class Draw:
    """A program is traced several times, and makes the same choices each time.

    With no `arguments` it only collects its inputs. With no `mesh` it is the one-device reference.
    Values are small whole numbers, so that sums are exact in any order and ties are common.
    """

    def __init__(self, seed: int, axes: dict[str, int], arguments: Sequence[Array] | None, mesh: Any = None) -> None:
        self.random = random.Random(seed)
        self.seed, self.axes, self.arguments, self.mesh = seed, axes, arguments, mesh
        self.inputs: list[Input] = []
        self.taken = 0  # how many inputs
        self.extra_outputs: list[Array] = []
        self.names: list[str] = []
        self.growth = 0  # products and sums since values were last made small
        self.depth = 0  # of loops, branches and calls
        self.differentiable = False

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, least: int, most: int) -> int:
        return self.random.randint(least, most)

    def one_of[T](self, *options: T) -> T:
        return self.random.choice(options)

    def size(self) -> int:
        return self.one_of(*SIZES)

    def shape(self, rank: int) -> Shape:
        while math.prod(shape := tuple(self.size() for _ in range(rank))) > MOST_ELEMENTS:
            pass
        return shape

    def dim(self, x: Array) -> int:
        return self.random.randrange(x.ndim)

    def dims(self, x: Array) -> Shape:
        return tuple(sorted(self.random.sample(range(x.ndim), self.between(1, x.ndim))))

    def order(self, count: int) -> list[int]:
        return self.random.sample(range(count), count)

    def spec(self, shape: Shape, even: bool) -> jax.P:
        dims: list[list[str]] = [[] for _ in shape]
        for axis in self.random.sample(list(self.axes), len(self.axes)):
            dim = self.random.randrange(len(shape) or 1)
            if shape and self.chance(0.8) and not (even and shape[dim] % self.shards([*dims[dim], axis])):
                dims[dim].append(axis)
        return jax.P(*(tuple(axes) or None for axes in dims))

    def shards(self, axes: str | Sequence[str] | None) -> int:
        return math.prod(self.axes[axis] for axis in ([axes] if isinstance(axes, str) else axes or ()))

    def fresh(self, shape: Sequence[int], low: int = -3, high: int = 3, dtype: Any = np.float32) -> Array:
        """A new input of the program."""
        generator = np.random.default_rng([self.seed, self.taken])
        return self.given(generator.integers(low, high + 1, tuple(shape)).astype(dtype))

    def given(self, data: np.ndarray) -> Array:
        spec = self.spec(data.shape, even=True) if self.chance(0.8) else None
        self.inputs[self.taken : self.taken + 1] = [Input(data, spec)]
        x = lax.full(data.shape, 0, data.dtype) if self.arguments is None else self.arguments[self.taken]
        self.taken += 1
        return self.constrain(x) if self.chance(0.3) else x

    def indices(self, shape: Sequence[int], size: int) -> Array:
        """Some are out of range."""
        return self.fresh(shape, -2, size + 1, np.int32)

    def constrain(self, x: Array) -> Array:
        """Shards `x` at random, evenly or not."""
        spec, soiled, opened = self.spec(x.shape, even=False), self.chance(0.7), self.chance(0.15)
        if self.mesh is None:
            return x
        if opened:
            spec = jax.P(*(axes or jax.P.UNCONSTRAINED for axes in spec))

        def pin(value: Array) -> Array:
            return lax.with_sharding_constraint(value, jax.NamedSharding(self.mesh, spec))

        return pin(self.soil(pin(x), spec) if soiled and not opened else x)

    def soil(self, x: Array, spec: jax.P) -> Array:
        """Changes no element. But a shard's iota runs on into its padding, so that is filled with garbage."""
        garbage = np.nan if jnp.issubdtype(x.dtype, jnp.inexact) else 99
        for dim, axes in enumerate(spec):
            if x.shape[dim] % self.shards(axes):
                inside = lax.lt(lax.broadcasted_iota(np.int32, x.shape, dim), np.int32(x.shape[dim]))
                x = lax.select(inside, x, lax.full(x.shape, garbage, x.dtype))
        return x

    def repeatable(self, function: Callable[[Array], Array]) -> Callable[[Array], Array]:
        """JAX may trace a body any number of times. Each time it makes the choices of the first."""
        first: list[tuple[Any, int, int]] = []

        def resume(state: tuple[Any, int, int]) -> None:
            self.random.setstate(state[0])
            self.taken, self.growth = state[1:]

        def traced(x: Array) -> Array:
            now = (self.random.getstate(), self.taken, self.growth)
            first.append(now)
            resume(first[0])
            result = function(x)
            if len(first) > 1:
                resume(now)
            return result

        return traced

    def tame(self, x: Array) -> Array:
        self.growth = 0
        return lax.rem(x, np.float32(5))

    def about_to_grow(self, x: Array) -> Array:
        x = self.tame(x) if self.growth >= 2 else x
        self.growth += 1
        return x

    def with_rank(self, x: Array, rank: int) -> Array:
        if x.ndim > rank:
            return lax.reshape(x, (*x.shape[: rank - 1], math.prod(x.shape[rank - 1 :])))
        while x.ndim < rank:
            dim, size = self.between(0, x.ndim), self.one_of(1, 2, 3, 4, 6) if x.size < 300 else 1
            x = lax.expand_dims(x, [dim])
            x = x + self.fresh(replaced(x.shape, dim, size))
        return x


def replaced(shape: Sequence[int], dim: int, size: int) -> Shape:
    return (*shape[:dim], size, *shape[dim + 1 :])


@dataclass
class Kind:
    """One kind of step, from a float32 tensor of rank 1 or more to another."""

    apply: Callable[[Draw, Array], Array]
    weight: float
    keeps_shape: bool
    differentiable: bool
    exact: bool  # else rounding could change what later steps decide, so its result is only an output


KINDS: dict[str, Kind] = {}


def kind(
    weight: float = 1, keeps_shape: bool = False, differentiable: bool = True, exact: bool = True
) -> Callable[[Callable[[Draw, Array], Array]], Callable[[Draw, Array], Array]]:
    def register(apply: Callable[[Draw, Array], Array]) -> Callable[[Draw, Array], Array]:
        KINDS[apply.__name__] = Kind(apply, weight, keeps_shape, differentiable, exact)
        return apply

    return register


def step(draw: Draw, x: Array, keep_shape: bool = False) -> Array:
    """Applies one random kind."""
    allowed = {
        name: found
        for name, found in KINDS.items()
        if (found.keeps_shape or not keep_shape)
        and (found.differentiable or not draw.differentiable)
        and (found.exact or not (draw.depth or draw.differentiable))
    }
    (name,) = draw.random.choices(list(allowed), [found.weight for found in allowed.values()])
    draw.names.append(name)
    result = allowed[name].apply(draw, x)
    result = draw.constrain(result) if draw.chance(0.45) else result
    if not allowed[name].exact or result.size == 0:
        draw.extra_outputs.append(result)
        return x
    while not keep_shape and result.size > 2 * MOST_ELEMENTS:
        dim = int(np.argmax(result.shape))
        result = lax.slice_in_dim(result, 0, result.shape[dim] // 2, axis=dim)
    return result if keep_shape else draw.with_rank(result, min(max(result.ndim, 1), 4))
