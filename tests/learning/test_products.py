import jax
import jax.numpy as jnp
import numpy as np

from spikewright.learning.products import wide_product


def test_a_wide_product_is_exact_and_its_gradients_are_close():
    rng = np.random.default_rng(0)
    spikes = jnp.asarray(rng.random((40, 96)) < 0.2, jnp.float32)
    weights, pull = (jnp.asarray(rng.normal(size=(n, 80)), jnp.float32) for n in (96, 40))
    (ours, our_pull), (plain, plain_pull) = (
        jax.vjp(product, spikes, weights) for product in (wide_product, jnp.matmul)
    )
    np.testing.assert_array_equal(ours, plain)
    for near, exact in zip(our_pull(pull), plain_pull(pull), strict=True):
        assert near.dtype == exact.dtype
        assert jnp.linalg.norm(near - exact) < 2**-8 * jnp.linalg.norm(exact)
