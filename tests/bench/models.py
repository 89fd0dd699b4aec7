"""Writes the AdamW training step of a Llama-like transformer as StableHLO, at any size.

Dimensions are letters, as in einsum. As a command: models.py OPS [DATA MODEL [CONSTANT_BYTES]].
"""

import dataclasses
import sys
from collections.abc import Callable

WIDTHS = {"s": 2048, "t": 2048, "d": 8192, "e": 8192, "h": 64, "k": 128, "f": 28672}
WEIGHTS = {"g1": "d", "q": "de", "k": "de", "v": "de", "o": "ed"}
WEIGHTS |= {"g2": "d", "gate": "df", "up": "df", "down": "fd"}
AXES = {"b": '{"data"}', "d": '{"data"}', "e": '{"model"}', "f": '{"model"}'}


@dataclasses.dataclass(frozen=True)
class Tensor:
    name: str
    dims: str


Pullback = Callable[[Tensor], Tensor]


def positions(letters: str, dims: str) -> list[int]:
    return [dims.index(letter) for letter in letters]


class Builder:
    """Each method writes an op, and notes on a tape how to take its gradient."""

    def __init__(self, batch: int):
        self.sizes = WIDTHS | {"b": batch}
        self.lines: list[str] = []
        self.tape: list[tuple[Tensor, Tensor, Pullback]] = []

    def type(self, dims: str) -> str:
        return "tensor<" + "".join(f"{self.sizes[letter]}x" for letter in dims) + "f32>"

    def emit(self, text: str, dims: str, *typed: Tensor) -> Tensor:
        result = Tensor(f"%{len(self.lines)}", dims)
        operands = f"({', '.join(self.type(x.dims) for x in typed)}) -> " if typed else ""
        self.lines.append(f"    {result.name} = {text} : {operands}{self.type(dims)}\n")
        return result

    def noted(self, result: Tensor, *pullbacks: tuple[Tensor, Pullback]) -> Tensor:
        self.tape += [(result, operand, pullback) for operand, pullback in pullbacks]
        return result

    def apply(self, op: str, *operands: Tensor) -> Tensor:
        return self.emit(f"stablehlo.{op} {', '.join(x.name for x in operands)}", operands[0].dims)

    def fill(self, number: float, dims: str) -> Tensor:
        scalar = self.emit(f"stablehlo.constant dense<{number:e}>", "")
        return self.emit(f"stablehlo.broadcast_in_dim {scalar.name}, dims = []", dims, scalar) if dims else scalar

    def scale(self, x: Tensor, number: float) -> Tensor:
        y = self.apply("multiply", x, self.fill(number, x.dims))
        return self.noted(y, (x, lambda g: self.scale(g, number)))

    def add(self, a: Tensor, b: Tensor) -> Tensor:
        return self.noted(self.apply("add", a, b), (a, lambda g: g), (b, lambda g: g))

    def times(self, a: Tensor, b: Tensor) -> Tensor:
        y = self.apply("multiply", a, b)
        return self.noted(y, (a, lambda g: self.times(g, b)), (b, lambda g: self.times(g, a)))

    def exp(self, x: Tensor) -> Tensor:
        y = self.apply("exponential", x)
        return self.noted(y, (x, lambda g: self.times(g, y)))

    def power(self, x: Tensor, exponent: float) -> Tensor:
        y = self.apply("power", x, self.fill(exponent, x.dims))
        return self.noted(y, (x, lambda g: self.times(g, self.scale(self.power(x, exponent - 1), exponent))))

    def broadcast(self, x: Tensor, dims: str) -> Tensor:
        y = self.emit(f"stablehlo.broadcast_in_dim {x.name}, dims = {positions(x.dims, dims)}", dims, x)
        return self.noted(y, (x, lambda g: self.sum(g, x.dims)))

    def sum(self, x: Tensor, dims: str) -> Tensor:
        zero = self.fill(0, "")
        across = [i for i, letter in enumerate(x.dims) if letter not in dims]
        text = f"stablehlo.reduce({x.name} init: {zero.name}) applies stablehlo.add across dimensions = {across}"
        return self.noted(self.emit(text, dims, x, zero), (x, lambda g: self.broadcast(g, x.dims)))

    def reshape(self, x: Tensor, dims: str) -> Tensor:
        y = self.emit(f"stablehlo.reshape {x.name}", dims, x)
        return self.noted(y, (x, lambda g: self.reshape(g, x.dims)))

    def dot(self, a: Tensor, b: Tensor, dims: str) -> Tensor:
        batch = "".join(c for c in a.dims if c in b.dims and c in dims)
        summed = "".join(c for c in a.dims if c not in dims)
        order = batch + "".join(c for c in a.dims + b.dims if c not in batch + summed)
        pairs = [("batching", batch), ("contracting", summed)]
        numbers = "".join(f", {kind}_dims = {positions(c, a.dims)} x {positions(c, b.dims)}" for kind, c in pairs if c)
        y = self.emit(f"stablehlo.dot_general {a.name}, {b.name}{numbers}", order, a, b)
        if order != dims:
            y = self.emit(f"stablehlo.transpose {y.name}, dims = {positions(dims, order)}", dims, y)
        return self.noted(y, (a, lambda g: self.dot(g, b, a.dims)), (b, lambda g: self.dot(g, a, b.dims)))

    def gradients(self, loss: Tensor) -> dict[Tensor, Tensor]:
        found = {loss: self.fill(1, "")}
        for result, operand, pullback in self.tape[::-1]:
            if result in found:
                term = pullback(found[result])
                found[operand] = self.apply("add", found[operand], term) if operand in found else term
        return found


def rms_norm(b: Builder, x: Tensor, gain: Tensor) -> Tensor:
    mean = b.scale(b.sum(b.times(x, x), "bs"), 1 / WIDTHS["d"])
    return b.times(b.times(x, b.broadcast(b.power(mean, -0.5), "bsd")), b.broadcast(gain, "bsd"))


def layer(b: Builder, x: Tensor, w: dict[str, Tensor]) -> Tensor:
    normed = rms_norm(b, x, w["g1"])
    q, k, v = (b.reshape(b.dot(normed, w[n], "bse"), "bshk" if n == "q" else "bthk") for n in "qkv")
    scores = b.exp(b.scale(b.dot(q, k, "bhst"), WIDTHS["k"] ** -0.5))
    attention = b.times(scores, b.broadcast(b.power(b.sum(scores, "bhs"), -1), "bhst"))
    x = b.add(x, b.dot(b.reshape(b.dot(attention, v, "bshk"), "bse"), w["o"], "bsd"))
    normed = rms_norm(b, x, w["g2"])
    gate = b.dot(normed, w["gate"], "bsf")
    silu = b.times(gate, b.power(b.add(b.exp(b.scale(gate, -1)), b.fill(1, "bsf")), -1))
    return b.add(x, b.dot(b.times(silu, b.dot(normed, w["up"], "bsf")), w["down"], "bsd"))


def adamw(b: Builder, weight: Tensor, mean: Tensor, variance: Tensor, gradient: Tensor) -> list[Tensor]:
    mean = b.add(b.scale(mean, 0.9), b.scale(gradient, 0.1))
    variance = b.add(b.scale(variance, 0.999), b.scale(b.times(gradient, gradient), 0.001))
    step = b.apply("divide", mean, b.add(b.apply("sqrt", variance), b.fill(1e-8, weight.dims)))
    return [b.add(weight, b.scale(b.add(step, b.scale(weight, 1e-4)), -1e-3)), mean, variance]


def build(layers: int, batch: int) -> tuple[Builder, list[Tensor], list[Tensor]]:
    """The ops, the inputs and the outputs."""
    b = Builder(batch)
    x = activations = Tensor("%batch", "bsd")
    state = []
    for index in range(layers):
        own = {n: [Tensor(f"%{part}{index}_{n}", dims) for part in "wmv"] for n, dims in WEIGHTS.items()}
        x = layer(b, x, {n: parts[0] for n, parts in own.items()})
        state += own.values()
    loss = b.sum(b.times(x, x), "")
    gradients = b.gradients(loss)
    updated = [new for w, m, v in state for new in adamw(b, w, m, v, gradients[w])]
    return b, [*(tensor for parts in state for tensor in parts), activations], [*updated, loss]


def annotated(b: Builder, x: Tensor) -> str:
    dims = ", ".join(AXES.get(c, "{}") if c == "b" or "b" not in x.dims else "{}" for c in x.dims)
    return f"{x.name}: {b.type(x.dims)} {{sdy.sharding = #sdy.sharding<@mesh, [{dims}]>}}"


def transformer(ops: int, data: int = 32, model: int = 8, constant_bytes: int = 0) -> bytes:
    """About `ops` ops, fully sharded over `data` and tensor-parallel over `model`.

    `constant_bytes` of hexadecimal text are spread over ten tables, which it also returns.
    """
    ops_per_layer = len(build(2, data)[0].lines) - len(build(1, data)[0].lines)
    b, inputs, outputs = build(max(1, round(ops / ops_per_layer)), data)
    b.sizes["c"] = constant_bytes // 80
    for index in range(10 if constant_bytes else 0):
        outputs.append(b.emit(f'stablehlo.constant dense<"0x{f"0{index}00803F" * b.sizes["c"]}">', "c"))
    types = ", ".join(b.type(x.dims) for x in outputs)
    head = f'module @step {{\n  sdy.mesh @mesh = <["data"={data}, "model"={model}]>\n'
    head += f"  func.func public @main({', '.join(annotated(b, x) for x in inputs)}) -> ({types}) {{\n"
    tail = f"    return {', '.join(x.name for x in outputs)} : {types}\n  }}\n}}\n"
    return "".join([head, *b.lines, tail]).encode()


if __name__ == "__main__":
    sys.stdout.buffer.write(transformer(*map(int, sys.argv[1:])))
