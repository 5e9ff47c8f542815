"""Declarations of the report's coverage charts. A chart counts the kept pairs along one axis or two.

An axis's `quantity` is a column, a field of one ("target_camera.pitch"), or a name in
`engine.report.quantities.DERIVED_QUANTITIES`.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class CategoryAxis:
    quantity: str
    title: str = ""
    order: tuple[str, ...] = ()  # these are always shown; others follow, most frequent first
    kind: Literal["category"] = "category"


@dataclass(frozen=True)
class StepAxis:
    """Numbers, rounded to the nearest `step`. Only the steps that occur are shown."""

    quantity: str
    title: str = ""
    step: float = 1
    unit: str = ""
    kind: Literal["step"] = "step"


@dataclass(frozen=True)
class RangeAxis:
    """Numbers, binned between `edges`. Empty bins are shown too, and the outer two are unbounded."""

    quantity: str
    title: str
    edges: tuple[float, ...]
    kind: Literal["range"] = "range"


Axis = CategoryAxis | StepAxis | RangeAxis


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis | None = None
    is_map: bool = False  # its cells are regions of the image, and need no labels


def build_box_position_chart(side: str) -> Chart:
    edges = tuple(index / 9 for index in range(1, 9))
    x_axis, y_axis = (RangeAxis(f"{side}_box_{coordinate}", "", edges) for coordinate in "xy")
    return Chart(f"Centre of the {side} box", x_axis, y_axis, is_map=True)


ANSWER_CHART = Chart("Answers", CategoryAxis("answer"))
# Every task gets these, after its own.
COMMON_CHARTS = (
    build_box_position_chart("target"),
    Chart("Size of the target box", RangeAxis("target_box_area", "% of the picture", (1, 2, 5, 10, 20, 40))),
    Chart("Subjects", CategoryAxis("subject")),
    Chart("Licences", CategoryAxis("license")),
)
