"""Seeds that depend only on their inputs, and not on the process, the platform or the call order."""

import hashlib
import json

import numpy as np


def derive_seed(*parts: int | str) -> int:
    """Returns a 63-bit hash of `parts`, which fits a signed 64-bit column."""
    digest = hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 1


def create_rng(*parts: int | str) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*parts))
