"""File names as text that JSON and Parquet can store."""

import os


def replace_invalid_utf8(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
