"""The declarations of tasks and checks as plain data.

Commands that read a run use only this, so they import no task and execute no plugin. `Task` and `Check`
document the fields.
"""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field

from engine.core.charts import Chart
from engine.core.reasons import Reason

CheckStage = Literal["gate", "picture", "model"]
# The kinds of case that the released benchmarks hold: three of SpatialEdit-Bench, and MotionEdit-Bench's one.
BenchmarkRole = Literal["orbit", "translation", "rotation", "video_motion"]
DEFAULT_SCORERS = ("pixel_match",)


class CheckDescription(BaseModel, frozen=True):
    name: str
    limit: float
    is_upper_bound: bool = False
    stage: CheckStage = "picture"
    reason: str
    meaning: str = ""
    advice: str = ""
    is_relaxable: bool = True
    role: str | None = None


class TaskDescription(BaseModel, frozen=True):
    name: str
    required_inputs: tuple[str, ...] = ()
    is_default: bool = False
    columns: dict[str, str] = {}  # each with the name of its type, as in "list[float]"
    optional_columns: tuple[str, ...] = ()
    check_names: tuple[str, ...] = ()
    reasons: dict[str, Reason] = {}
    audits: tuple[str, ...] = ()
    has_custom_audit: bool = False
    charts: tuple[Chart, ...] = ()
    funnel_labels: dict[str, str] = {}
    card_note: str = ""
    balance_column: str | None = None
    webdataset_directory: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]+$")
    benchmark_role: BenchmarkRole | None = None
    scorers: tuple[str, ...] = DEFAULT_SCORERS

    @property
    def has_source_image(self) -> bool:
        """False if its pairs have reference images instead."""
        return "reference_images" not in self.columns


class Catalog(BaseModel, frozen=True):
    tasks: dict[str, TaskDescription] = {}
    checks: dict[str, CheckDescription] = {}

    def get_task(self, name: str) -> TaskDescription:
        """A task that is not listed, such as one of a later release, gets the default declarations."""
        return self.tasks.get(name) or TaskDescription(name=name)

    def get_benchmark_task(self, role: BenchmarkRole) -> TaskDescription:
        return next(task for task in self.tasks.values() if task.benchmark_role == role)

    def merge(self, others: Iterable["Catalog"]) -> "Catalog":
        """Returns the union. Where names are equal, the later catalog's entry is used."""
        catalogs = [self, *others]
        return Catalog(
            tasks={name: task for catalog in catalogs for name, task in catalog.tasks.items()},
            checks={name: check for catalog in catalogs for name, check in catalog.checks.items()},
        )


class PluginRecord(Catalog, frozen=True):
    """What run.json stores about a --plugin file."""

    file_name: str
    sha256: str
