"""What the daemon said of a program."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _explain, _report
from ._transport import Json, Transport

if TYPE_CHECKING:
    import jax

    from ._lowering import Lowering

JaxMesh: TypeAlias = "jax.sharding.Mesh | jax.sharding.AbstractMesh"

PLAN_FIELDS = ("memory_limit_bytes", "time_limit_seconds", "ties", "devices")


class Result:
    """Prints as a short report. `reply` is the daemon's whole answer, as /openapi.json describes it."""

    def __init__(self, reply: Json, request: Json, transport: Transport, lowering: "Lowering | None") -> None:
        self.reply = reply
        self._request, self._transport, self._lowering = request, transport, lowering

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        return _report.as_html(_report.sections(self.reply, _report.DEFAULT_ROWS))

    def table(self, rows: int | None = _report.DEFAULT_ROWS) -> str:
        """The report, with up to `rows` rows in each table, or all of them."""
        return _report.as_text(_report.sections(self.reply, rows))

    @property
    def cost(self) -> Json:
        """For one device: bytes_sent, flops, peak_memory_bytes, step_seconds and more."""
        return dict(self._part("cost", "call partition or plan"))

    @property
    def reshards(self) -> list[Json]:
        """Each place where data moves, costliest first."""
        return list(self._part("reshards", "call partition or plan"))

    @property
    def warnings(self) -> list[Json]:
        return list(self.reply["warnings"])

    @property
    def program(self) -> str:
        """The StableHLO that each device runs."""
        return str(self._part("program", "pass program=True"))

    @property
    def stablehlo(self) -> str:
        """The module with every sharding written on it."""
        return str(self._part("stablehlo", 'pass include=["stablehlo"]'))

    def in_shardings(self, mesh: "JaxMesh | None" = None) -> Any:
        """A NamedSharding for each positional argument's leaves, for `jax.jit`; on `mesh`, or else the call's."""
        from ._shardings import argument_shardings

        return argument_shardings(self._function(), self.reply, mesh)[0]

    def kwarg_shardings(self, mesh: "JaxMesh | None" = None) -> Any:
        """Likewise for the keyword arguments."""
        from ._shardings import argument_shardings

        return argument_shardings(self._function(), self.reply, mesh)[1]

    def out_shardings(self, mesh: "JaxMesh | None" = None) -> Any:
        """Likewise for the result."""
        from ._shardings import result_shardings

        return result_shardings(self._function(), self.reply, mesh)

    def explain(self, what: str | int) -> str:
        """Traces shardings back to their annotations: a value's, by name, or both ends of a reshard, by number.

        The first call asks the daemon again, since the answer is large.
        """
        if isinstance(what, str):
            return self._explainer.value(what)
        if not 0 <= what < len(self.reshards):
            raise IndexError(f"there are {len(self.reshards)} reshards, numbered from 0")
        return self._explainer.reshard(what)

    def run(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the per-device program on local devices. Takes and returns whole arrays; leave static arguments out."""
        from ._running import run

        self._part("program", "pass program=True")
        return run(self.reply, self._lowering, (args, kwargs))

    def compile(self) -> Callable[..., Any]:
        """A plan as a function of sharded arrays, compiled by XLA with the plan's inner constraints."""
        from ._compiling import compile_plan

        self._part("plan", "call plan")
        self._part("stablehlo", 'pass include=["stablehlo"]')
        return compile_plan(self.reply, self._function())

    def check(self, /, *args: Any, rtol: float | None = None, atol: float = 1e-6, **kwargs: Any) -> float:
        """Runs the program and the original. Returns the largest relative error, or raises Mismatch."""
        from ._running import check

        self._part("program", "pass program=True")
        return check(self.reply, self._function(), (args, kwargs), rtol, atol)

    def _part(self, key: str, advice: str) -> Any:
        if key not in self.reply:
            raise ValueError(f"this result has no {key}; {advice}")
        return self.reply[key]

    def _function(self) -> "Lowering":
        if self._lowering is None:
            raise ValueError("this needs a result that was made from a JAX function")
        return self._lowering

    @functools.cached_property
    def _explainer(self) -> _explain.Explainer:
        request = {key: value for key, value in self._request.items() if key not in PLAN_FIELDS}
        request["include"] = ["explain", "operands"]
        if "plan" in self.reply:  # A second search could end elsewhere, so the chosen plan is stated.
            chosen = [*self.reply["outputs"], *self.reply["plan"]["constraints"], *self.reply["inputs"]]
            request["shardings"] = {tensor["name"]: tensor["sharding"] for tensor in chosen}
            name = self.reply["inputs"][0]["sharding"]["mesh"]
            request["mesh"] = self.reply["meshes"][name] | {"name": name}
            costs = {key: self.reply[key] for key in ("reshards", "cost")}
            return _explain.Explainer(self._transport.call("/v1/propagate", request) | costs)
        route = "/v1/partition" if "reshards" in self.reply else "/v1/propagate"
        return _explain.Explainer(self._transport.call(route, request))
