"""Inputs for the end-to-end tests."""

import json

from daemon import ROOT

MLP_FILE = ROOT / "examples/mlp.json"
MLP = json.loads(MLP_FILE.read_text())

TYPE = "tensor<8x16xf32>"
MESH = 'sdy.mesh @mesh = <["x"=2, "y"=4]>'
SHARDED = '{sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}'


def module(body: str, functions: str = "") -> bytes:
    """A module whose @main makes %result from %input, which is sharded by rows."""
    return f"""module {{
  {MESH}
  func.func @main(%input: {TYPE} {SHARDED}) -> {TYPE} {{
    {body}
    return %result : {TYPE}
  }}
{functions}}}
""".encode()


SMALL = module(f"%result = stablehlo.negate %input : {TYPE}")


def padded(size: int) -> bytes:
    return SMALL.ljust(size)


def with_constant(size: int) -> bytes:
    """A module that is about `size` bytes of hexadecimal constant."""
    count = size // 8
    constant = f'stablehlo.constant dense<"0x{"0000803F" * count}"> : tensor<{count}xf32>'
    return module(f"""%table = {constant}
    %result = stablehlo.custom_call @lookup(%input, %table) : ({TYPE}, tensor<{count}xf32>) -> {TYPE}""")


def doubling_calls(depth: int) -> bytes:
    """A short text that inlines to 2**depth ops: a long job with a small body."""
    signature = f"({TYPE}) -> {TYPE}"
    bodies = [f"%b = stablehlo.negate %x : {TYPE}"]
    bodies += [
        f"%a = call @f{level}(%x) : {signature}\n    %b = call @f{level}(%a) : {signature}" for level in range(depth)
    ]
    functions = "".join(
        f"  func.func private @f{level}(%x: {TYPE}) -> {TYPE} {{\n    {body}\n    return %b : {TYPE}\n  }}\n"
        for level, body in enumerate(bodies)
    )
    return module(f"%result = call @f{depth}(%input) : {signature}", functions)


LONG_JOB = doubling_calls(17)
LONG_JOB_PATH = "/v1/propagate?include=[]"
