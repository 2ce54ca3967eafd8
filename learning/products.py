"""The matrix product of a wide projection, whose gradients are most of a training step."""

import functools

import jax
import jax.numpy as jnp
from llvmlite import binding

WIDE = 2**16
"""From this many weights on, a product takes longer than the neurons behind it."""


@functools.cache
def _has_bfloat16() -> bool:
    """Whether bfloat16 products are native here, and so about twice as fast."""
    return jax.default_backend() == "cpu" and binding.get_host_cpu_features().get(
        "avx512bf16", False
    )


@jax.custom_vjp
def wide_product(spikes: jax.Array, weights: jax.Array) -> jax.Array:
    """Return ``spikes @ weights``. Its gradients may be rounded to three digits before they sum.

    The product itself is exact, so the spikes stay those of the simulation.
    """
    return spikes @ weights


def _forward(spikes: jax.Array, weights: jax.Array) -> tuple[jax.Array, tuple]:
    return spikes @ weights, (spikes, weights)


def _backward(kept: tuple, gradient: jax.Array) -> tuple[jax.Array, jax.Array]:
    exact = gradient.dtype
    narrow = jnp.bfloat16 if exact == jnp.float32 and _has_bfloat16() else exact
    spikes, weights, gradient = (each.astype(narrow) for each in (*kept, gradient))
    product = functools.partial(jnp.einsum, preferred_element_type=exact)
    return product("rt,st->rs", gradient, weights), product("rs,rt->st", spikes, gradient)


wide_product.defvjp(_forward, _backward)
