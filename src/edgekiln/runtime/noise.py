"""A generator's input: NOISE random bytes, and then, if it is conditional, a byte for each label."""

import hashlib

import numpy as np

from edgekiln.runtime.manifest import InputSpec

NOISE = 100


def is_conditional(spec: InputSpec) -> bool:
    return spec.noise > NOISE


def noise_for(seed: object, label: int, spec: InputSpec) -> np.ndarray:
    """From a standard hash, so that a seed gives the same picture under any library's version."""
    values = np.zeros(np.prod(spec.shape), np.uint8)
    values[:NOISE] = np.frombuffer(hashlib.shake_128(str(seed).encode()).digest(NOISE), np.uint8)
    if is_conditional(spec):
        values[NOISE + label] = 255
    return values.reshape(spec.shape)
