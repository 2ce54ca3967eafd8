"""The loss, the augmentation and the optimiser of `ANNTraining`."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from spikewright.learning.descent import ADAM, compile_wide
from spikewright.learning.jax_ann import Chain, Numbers, numbers_of
from spikewright.models.ann import ANN

_TURN, _SHIFT, _ZOOM = np.deg2rad(10), 0.1, 0.1
_SOFTNESS = 8.0  # the temperature at which a sure teacher still shows its second choices


class ANNDescent:
    """Adam on the layers that have a bias."""

    def __init__(
        self,
        ann: ANN,
        augment: float,
        seed: int,
        rounding: tuple[dict[int, np.ndarray], int] | None,
    ) -> None:
        self._chain, start = Chain.derive(ann), numbers_of(ann)
        ceilings, levels = rounding or ({}, 1)
        self._augment = float(augment) if len(ann.input_shape) == 3 else 0.0
        self._fixed = {
            "start": start,
            "ceilings": [
                {"ceiling": ceilings[n]} if n in ceilings else {} for n in range(len(start))
            ],
            "levels": levels,
            "key": jax.random.key(seed),
        }
        self.free: Numbers = [
            {name: own[name] for name in ("weights", "bias") if "bias" in own} for own in start
        ]
        self._moments, self._updates = ADAM.init(self.free), 0

    def step(self, x: np.ndarray, labels: np.ndarray | None, rate: float) -> jax.Array:
        """Learn from one batch, and return its loss without waiting for it."""
        self._updates += 1
        batch = (x, labels, self._updates, rate)
        self.free, self._moments, loss = _step(
            self._chain, self._augment, self.free, self._moments, self._fixed, batch
        )
        return loss

    def assess(self, x: np.ndarray, labels: np.ndarray | None) -> np.ndarray:
        """Return each sample's loss, and whether it was classified as wanted."""
        return np.array(_assess(self._chain, self.free, self._fixed, x, labels, None))


def distort(images: jax.Array, turn: jax.Array, shift: jax.Array, zoom: jax.Array) -> jax.Array:
    """Turn (radians), shift (fractions, y and x) and zoom each image, repeating its edges."""

    def one(image: jax.Array, turn: jax.Array, shift: jax.Array, zoom: jax.Array) -> jax.Array:
        sides = np.array(image.shape[:2])[:, None, None]
        y, x = (np.indices(image.shape[:2]) - (sides - 1) / 2 - shift[:, None, None] * sides) / zoom
        cos, sin = jnp.cos(turn), jnp.sin(turn)
        source = list(jnp.stack([cos * y - sin * x, sin * y + cos * x]) + (sides - 1) / 2)
        sample = functools.partial(
            jax.scipy.ndimage.map_coordinates, coordinates=source, order=1, mode="nearest"
        )
        return jax.vmap(sample, 2, 2)(image)

    return jax.vmap(one)(images, turn, shift, zoom)


def _losses(
    chain: Chain, free: Numbers, fixed: dict, x: jax.Array, labels: Any, key: Any
) -> tuple[jax.Array, jax.Array]:
    numbers = [a | b | c for a, b, c in zip(fixed["start"], free, fixed["ceilings"], strict=True)]
    *_, scores = chain.outputs(numbers, x, key, fixed["levels"])
    scores = scores.reshape(len(x), -1)
    if labels is None:
        *_, teacher = chain.outputs(fixed["start"], x)
        scores, wanted = (
            scores / _SOFTNESS,
            jax.nn.softmax(teacher.reshape(scores.shape) / _SOFTNESS),
        )
    else:
        wanted = jax.nn.one_hot(labels, scores.shape[1])
    return optax.softmax_cross_entropy(scores, wanted), scores.argmax(1) == wanted.argmax(1)


_assess = compile_wide(_losses, static_argnums=0)


@functools.partial(compile_wide, static_argnums=(0, 1))
def _step(
    chain: Chain, augment: float, free: Numbers, moments: Any, fixed: dict, batch: tuple
) -> tuple[Numbers, Any, jax.Array]:
    x, labels, update, rate = batch
    first, second = jax.random.split(jax.random.fold_in(fixed["key"], update))
    if augment:
        draws = jax.random.uniform(first, (len(x), 4), minval=-augment, maxval=augment)
        x = distort(x, _TURN * draws[:, 0], _SHIFT * draws[:, 1:3], 1 + _ZOOM * draws[:, 3])
    dropout = None if labels is None else second
    loss, gradient = jax.value_and_grad(
        lambda each: _losses(chain, each, fixed, x, labels, dropout)[0].mean()
    )(free)
    direction, moments = ADAM.update(gradient, moments)
    return jax.tree.map(lambda value, step: value - rate * step, free, direction), moments, loss
