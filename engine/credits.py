"""The license and attribution of an asset."""

from dataclasses import dataclass

UNKNOWN_LICENSE = "unknown"


@dataclass(frozen=True, order=True)
class Credit:
    license: str = UNKNOWN_LICENSE
    attribution: str = ""


BUILTIN_CREDIT = Credit("CC0-1.0", "")
