"""Random sampling functions that return plain Python values."""

from collections.abc import Sequence

import numpy as np

Rng = np.random.Generator


def sample_choice[T](rng: Rng, options: Sequence[T]) -> T:
    return options[int(rng.random() * len(options))]


def sample_bernoulli(rng: Rng, probability: float) -> bool:
    return bool(rng.random() < probability)


def sample_integer(rng: Rng, low: int, high: int) -> int:
    """A uniform integer from `low` to `high`, inclusive."""
    return low + int(rng.random() * (high - low + 1))


def sample_permutation[T](rng: Rng, options: Sequence[T]) -> list[T]:
    return [options[index] for index in rng.permutation(len(options))]
