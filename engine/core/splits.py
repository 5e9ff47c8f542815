"""Assigns splits by origin only, so no scene, asset or video is in both, even across runs."""

from engine.seeds import derive_seed

TRAIN, TEST = SPLITS = ("train", "test")


def assign_split(origin: str, test_fraction: float) -> str:
    return TEST if derive_seed("split", origin) / 2**63 < test_fraction else TRAIN
