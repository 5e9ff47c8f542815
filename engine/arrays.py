"""The array type of every signature. Docstrings give shape, unit and frame."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
