"""Convolutions, pooling and cumulative reductions."""

import math
from typing import Any

import jax
import numpy as np
from draw import Array, Draw, kind
from jax import lax
from jax.extend.mlir import ir
from raw import amended


class Sliding:
    """Windows along one dimension, of which there is at least one."""

    def __init__(self, draw: Draw, size: int, dilated: bool) -> None:
        while True:
            self.size = draw.one_of(1, 2, 3, 3, 4, 5, draw.between(1, min(size, 13)))
            self.stride = draw.one_of(1, 1, 2, 3)
            self.padding = (draw.between(0, self.size), draw.between(0, self.size))
            self.base_dilation, self.dilation = (draw.one_of(1, 1, 1, 2, 3) if dilated else 1 for _ in range(2))
            if (size - 1) * self.base_dilation + sum(self.padding) >= (self.size - 1) * self.dilation:
                return


def each(slides: list[Sliding], name: str) -> list[Any]:
    return [getattr(slide, name) for slide in slides]


def divisor_of(draw: Draw, size: int) -> int:
    return draw.one_of(*(n for n in range(1, min(size, 12) + 1) if size % n == 0))


@kind(6)
def convolution(draw: Draw, x: Array) -> Array:
    x = draw.about_to_grow(draw.with_rank(x, draw.one_of(3, 3, 4)))
    numbers = lax.ConvDimensionNumbers(*(tuple(draw.order(x.ndim)) for _ in range(3)))
    batch, features, *spatial = (x.shape[d] for d in numbers.lhs_spec)
    slides = [Sliding(draw, size, dilated=True) for size in spatial]
    feature_groups, batch_groups = draw.one_of(
        (1, 1), (1, 1), (divisor_of(draw, features), 1), (1, divisor_of(draw, batch))
    )
    sizes = [feature_groups * batch_groups * draw.between(1, 4), features // feature_groups, *each(slides, "size")]
    kernel = draw.fresh([sizes[numbers.rhs_spec.index(d)] for d in range(x.ndim)], -1, 1)
    padding = each(slides, "padding")
    if spatial[0] > (slides[0].size - 1) * slides[0].dilation + 2 and draw.chance(0.2):
        padding[0] = (-draw.between(0, 1), -1)

    def convolve(a: Array, b: Array) -> Array:
        dilations = each(slides, "base_dilation"), each(slides, "dilation")
        return lax.conv_general_dilated(
            a, b, each(slides, "stride"), padding, *dilations, numbers, feature_groups, batch_groups
        )

    if draw.differentiable or draw.chance(0.6):
        return convolve(x, kernel)
    if draw.chance(0.5):
        reversal = [draw.chance(0.7) for _ in slides]
        return amended(convolve, "window_reversal", lambda: ir.DenseBoolArrayAttr.get(reversal), x, kernel)
    result, pull_back = jax.vjp(convolve, x, kernel)
    return pull_back(draw.fresh(result.shape, -1, 1))[draw.between(0, 1)]


def pooling_windows(draw: Draw, x: Array, dilated: bool) -> list[Sliding]:
    slides, sliding = [Sliding(draw, size, dilated) for size in x.shape], draw.dims(x)[:2]
    for dim, slide in enumerate(slides):
        if dim not in sliding:
            slide.size = slide.stride = slide.base_dilation = slide.dilation = 1
            slide.padding = (0, 0)
    return slides


@kind(3, differentiable=False)
def pool(draw: Draw, x: Array) -> Array:
    slides = pooling_windows(draw, x, dilated=True)
    window = [each(slides, name) for name in ("size", "stride", "padding", "base_dilation", "dilation")]
    if draw.chance(0.2):
        pairs = lax.reduce_window(
            (x, draw.fresh(x.shape)),
            (np.float32(-9), np.float32(9)),
            lambda a, b: (lax.max(a[0], b[0]), lax.min(a[1], b[1])),
            *window,
        )
        return pairs[0] - pairs[1]
    initial, combine = draw.one_of((0, lax.add), (0, lax.add), (-1, lax.max), (2, lax.min))
    return lax.reduce_window(draw.about_to_grow(x), np.float32(initial), combine, *window)


@kind(3, keeps_shape=True, differentiable=False)
def pool_gradient(draw: Draw, x: Array) -> Array:
    slides = pooling_windows(draw, x, dilated=False)
    for slide in slides:  # a window that is all padding selects nothing
        slide.padding = (min(slide.padding[0], slide.size - 1), min(slide.padding[1], slide.size - 1))
    if any(size + sum(slide.padding) < slide.size for size, slide in zip(x.shape, slides, strict=True)):
        return x
    window = [each(slides, name) for name in ("size", "stride", "padding")]
    start, combine = draw.one_of((-math.inf, lax.max), (math.inf, lax.min))
    result, pull_back = jax.vjp(lambda a: lax.reduce_window(a, start, combine, *window), x)
    return pull_back(draw.fresh(result.shape))[0]


@kind(2, keeps_shape=True)
def cumulative(draw: Draw, x: Array) -> Array:
    apply = lax.cumsum if draw.differentiable else draw.one_of(lax.cumsum, lax.cummax, lax.cummin)
    return apply(draw.about_to_grow(x), draw.dim(x), reverse=draw.chance(0.5))


@kind(0.5, exact=False)
def cumulative_logsumexp(draw: Draw, x: Array) -> Array:
    return lax.cumlogsumexp(draw.tame(x), draw.dim(x), reverse=draw.chance(0.5))
