"""The base class of every task. Commands depend only on a task's declarations."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, ClassVar, Union, get_args, get_origin

from engine.core.catalog import DEFAULT_SCORERS, BenchmarkRole, Catalog, CheckStage, TaskDescription
from engine.core.charts import CategoryAxis, Chart
from engine.core.check import Check
from engine.core.job import JobRef, PlannedJob
from engine.core.reasons import Reason
from engine.core.records import JobRecord, Pair


class Task(ABC):
    """A subclass declares `name`, `required_inputs`, `columns` and `checks`. The rest is optional."""

    name: ClassVar[str]  # its value in --tasks, its `task` cell, and its directory under data/
    required_inputs: ClassVar[Sequence[str]] = ()  # the options that must be given, such as "scenes"
    # The columns that its pairs add to the common ones. A type is str, int, float, bool, bytes (an encoded
    # image) or a list of one of those. `T | None` declares that a pair may leave the column empty.
    columns: ClassVar[Mapping[str, Any]] = {}
    checks: ClassVar[Sequence[Check[Any]]] = ()  # every check that its jobs may evaluate
    pairs_per_job: int = 1  # the maximum
    views_per_job: int = 2
    origins: frozenset[str] | None = None  # of its inputs; None if they are unbounded

    # Selection and settings.
    is_default: ClassVar[bool] = False  # whether it runs when --tasks is not given
    requires_front: ClassVar[bool] = False  # whether it uses only objects with a known front
    config_tables: ClassVar[Sequence[str]] = ()  # the tables of the config file that it reads

    # `datagen verify` runs these, by their names in `engine.audit.labels.AUDITS`, and `audit_row`.
    audits: ClassVar[Sequence[str]] = ()

    # The report and the dataset card.
    reasons: ClassVar[Mapping[str, Reason]] = {}  # its reject reasons that belong to no check
    charts: ClassVar[Sequence[Chart] | None] = None  # None gives one for each str, int or bool column
    funnel_labels: ClassVar[Mapping[str, str]] = {}  # replacements, by stage; "" is the first step
    card_note: ClassVar[str] = ""  # Markdown, for the card's list of what to know before training

    # Exports and scores.
    balance_column: ClassVar[str | None] = None  # `export --sample` balances its values
    webdataset_directory: ClassVar[str | None] = None  # None uses `name`
    benchmark_role: ClassVar[BenchmarkRole | None] = None  # the benchmark cases that are scored as this task
    scorers: ClassVar[Sequence[str]] = DEFAULT_SCORERS  # names in `engine.scoring.registry.SCORERS`

    def __init__(self, config: Any, inputs: Any) -> None:
        """`inputs` are empty when the task only pairs stored jobs."""
        self.config, self.inputs = config, inputs

    @abstractmethod
    def plan_job(self, ref: JobRef) -> PlannedJob:
        """A pure function of the config, the inputs and `ref`."""

    @abstractmethod
    def build_job_pairs(self, ref: JobRef, record: JobRecord) -> list[Pair]:
        """Returns pairs of the kept views, in an order that stays balanced wherever it is truncated.

        A pure function of the config and its arguments, so that `filter` needs no input file.
        """

    @classmethod
    def audit_row(cls, row: dict[str, Any]) -> Iterable[str]:
        """Yields a message for each label of a stored row that contradicts its other columns."""
        return ()

    @classmethod
    def build_description(cls) -> TaskDescription:
        columns = {name: _format_type(column_type) for name, column_type in cls.columns.items()}
        default_charts = [
            Chart(name, CategoryAxis(name)) for name in columns if columns[name] in ("str", "int", "bool")
        ]
        declared = {name: getattr(cls, name) for name in TaskDescription.model_fields if hasattr(cls, name)}
        derived = {
            "columns": columns,
            "optional_columns": [name for name in columns if NoneType in _list_members(cls.columns[name])],
            "check_names": list(dict.fromkeys(check.name for check in cls.checks)),
            "has_custom_audit": any("audit_row" in vars(base) for base in cls.__mro__ if base is not Task),
            "charts": default_charts if cls.charts is None else cls.charts,
        }
        return TaskDescription.model_validate(declared | derived)


def collect_checks(tasks: Iterable[type[Task]]) -> dict[str, Check[Any]]:
    """Returns the tasks' checks by name, in the order of their stages."""
    checks = (check for task in tasks for check in task.checks)
    return {check.name: check for check in sorted(checks, key=_get_stage_index)}


def build_catalog(tasks: Iterable[type[Task]], checks: Iterable[Check[Any]]) -> Catalog:
    return Catalog(
        tasks={task.name: task.build_description() for task in tasks},
        checks={check.name: check.build_description() for check in checks},
    )


def _get_stage_index(check: Check[Any]) -> int:
    return get_args(CheckStage).index(check.stage)


def _list_members(column_type: Any) -> tuple[Any, ...]:
    return get_args(column_type) if get_origin(column_type) in (Union, UnionType) else (column_type,)


def _format_type(column_type: Any) -> str:
    """Returns a name such as "list[float]", without the None of an optional type."""
    members = [member for member in _list_members(column_type) if member is not NoneType]
    if len(members) != 1:
        return str(column_type)
    if get_origin(members[0]) is list:
        return f"list[{', '.join(map(_format_type, get_args(members[0])))}]"
    return getattr(members[0], "__name__", repr(members[0]))
