"""Prints the web page's first example: a transformer layer, with one poor annotation.

python examples/transformer.py > server/web/examples/transformer.mlir
"""

import jax
import jax.numpy as jnp
from jax.sharding import AbstractMesh, AxisType, NamedSharding, PartitionSpec

Params = dict[str, jax.Array]

BATCH, LENGTH, WIDTH, HEADS, HEAD, HIDDEN = 4, 2048, 8192, 64, 128, 32768
MESH = AbstractMesh((2, 4), ("data", "model"), (AxisType.Auto, AxisType.Auto))


def attention(params: Params, x: jax.Array) -> jax.Array:
    query = jnp.einsum("btd,dhk->bhtk", x, params["query"])
    key = jnp.einsum("btd,dhk->bhtk", x, params["key"])
    value = jnp.einsum("btd,dhk->bhtk", x, params["value"])
    weights = jax.nn.softmax(jnp.einsum("bhtk,bhsk->bhts", query, key))
    mixed = jnp.einsum("bhts,bhsk->bhtk", weights, value)
    return jnp.einsum("bhtk,hkd->btd", mixed, params["out"])


def mlp(params: Params, x: jax.Array) -> jax.Array:
    # The mistake: a constraint left over from fully sharded training gathers the whole weight.
    down: jax.Array = jax.lax.with_sharding_constraint(params["down"], NamedSharding(MESH, PartitionSpec()))
    return jnp.tanh(x @ params["up"]) @ down


def layer(params: Params, x: jax.Array) -> jax.Array:
    with jax.named_scope("attention"):
        x += attention(params, x)
    with jax.named_scope("mlp"):
        return x + mlp(params, x)


def tensor(shape: tuple[int, ...], *axes: str | None) -> object:
    return jax.ShapeDtypeStruct(shape, jnp.bfloat16, sharding=NamedSharding(MESH, PartitionSpec(*axes)))


def main() -> None:
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    params = {name: tensor((WIDTH, HEADS, HEAD), None, "model") for name in ("query", "key", "value")}
    params["out"] = tensor((HEADS, HEAD, WIDTH), "model")
    params["up"] = tensor((WIDTH, HIDDEN), None, "model")
    params["down"] = tensor((HIDDEN, WIDTH), "model")
    traced = jax.jit(layer).trace(params, tensor((BATCH, LENGTH, WIDTH), "data"))
    print(traced.lower(lowering_platforms=("cuda",)).as_text(debug_info=True), end="")


if __name__ == "__main__":
    main()
