"""The contract that every task passes: the built-in ones and the example, or those of --task-plugin.

The commands are the real ones, but their jobs run in this process. Rendering dominates the cost, so a job's
result is cached, and only the tests of determinism perform a job again.
"""

import copy
import json
import re
import shutil
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import datasets
import numpy as np
import pytest
from click.testing import CliRunner

from engine.core.job_progress import run_steps
from engine.core.records import JobRecord
from engine.core.task import Task
from engine.dataset.run_directory import RunDirectory
from engine.dataset.schema import PAIRS
from engine.errors import AssetError, DatagenError
from engine.export.formats import FORMATS
from engine.report.contents import build_report_data
from engine.runtime.workers.local_ray import import_private_ray
from engine.runtime.workers.worker import JobFailure, stream_progress
from pipelines.cli import cli
from pipelines.plugins.loading import load_plugins
from pipelines.tasks.registry import TASK_NAMES, TASK_PATHS, load_task
from tests.model_files import write_gltf
from tests.pipelines.test_mine_command import SHOTS, answer_from_markers
from tests.support.catalog import CATALOG
from tests.support.mock_vlm import start_mock_vlm
from tests.support.runs import decode_image_cell, read_rejects, read_rows, snapshot_directory

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[3] / "examples" / "custom_task.py"
COMMON_COLUMNS = ("id", "task", "seed", "target_image", "instruction", "origin", "license")
RENDER_OPTIONS = ("--size", 96, "--quality", "draft", "--passes", "depth,normal")
RUN_OPTIONS = ("--shard-size", 1, "--test-fraction", 0, "--image-format", "png")


def pytest_generate_tests(metafunc):
    paths = [Path(path).resolve() for path in metafunc.config.getoption("task_plugin")]
    # Plugins come first: pytest shares a module's fixture between tests by the index of its parameter.
    tasks = [(task, path) for path in paths or [EXAMPLE] for task in load_plugins([str(path)])[0].tasks]
    if not paths and metafunc.function is not test_a_plugin_gives_the_same_rows_in_ray_workers:
        tasks += [(load_task(name), None) for name in TASK_NAMES]
    metafunc.parametrize("run", tasks, ids=[task.name for task, _ in tasks], indirect=True, scope="module")


@dataclass
class InProcessPool:
    """Replaces the pool of Ray workers. A job's exception fails the test with its traceback."""

    backend: object
    cached_records: dict = field(default_factory=dict)  # by JobRef
    interrupt_after: int | None = None  # the number of jobs that finish before a Ctrl-C
    served_jobs: list = field(default_factory=list)
    allocations, devices = (), ()

    def serve(self, get_next_job, on_progress):
        while job := get_next_job():
            if len(self.served_jobs) == self.interrupt_after:
                raise KeyboardInterrupt
            self.served_jobs.append(job)
            if job.ref not in self.cached_records:
                self.cached_records[job.ref] = self._perform_job(job)
            yield job, copy.deepcopy(self.cached_records[job.ref])

    def map(self, jobs):
        return ((job, self._perform_job(job)) for job in jobs)

    def list_running_jobs(self):
        return []

    def _perform_job(self, job):
        cloudpickle = import_private_ray().cloudpickle
        try:
            return run_steps(stream_progress(cloudpickle.loads(cloudpickle.dumps(job)), self.backend))
        except AssetError as error:
            return JobFailure(error.reason, error.detail)


@dataclass
class ContractRun:
    """A run of one task. It has at least two jobs with pairs, and each job is a shard."""

    task: type[Task]
    plugin_options: tuple
    model_options: tuple
    arguments: tuple  # of the command that generates it, except --plugin, --pairs and --out
    pool: InProcessPool
    root: Path
    pair_count: int = 1

    def generate_pairs(self, output_directory, pool, pair_count=None):
        options = ("--pairs", pair_count or self.pair_count, "--out", output_directory)
        return invoke_command(*self.arguments, *self.plugin_options, *options, pool=pool)

    def read_catalog(self):
        return CATALOG.merge(RunDirectory(self.root).read_info().plugins)

    def create_cached_pool(self, **options):
        return InProcessPool(self.pool.backend, self.pool.cached_records, **options)


def invoke_command(*arguments, pool=None):
    with (
        patch("pipelines.runs.run_command.start_worker_pool", return_value=nullcontext(pool)),
        patch("pipelines.runs.run_command.describe_allocations", return_value="Running in this process."),
    ):
        result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def build_input_arguments(input_name, directory):
    """Returns small inputs for one of a task's `required_inputs`."""
    match input_name:
        case "videos":
            for index, shot in enumerate(SHOTS.values()):
                shot.write_clip(directory / f"{index}.mp4")
            return (directory,)
        case "furniture":
            return "--furniture", write_gltf(directory / "chair.glb")
        case "scenes":
            return "--scenes", "indoor"
        case _:
            return f"--{input_name}", "builtin"


def build_schema_example(schema):
    """Returns a value that is valid for the JSON schema of a VLM query."""
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {name: build_schema_example(member) for name, member in schema["properties"].items()}
    return "1" if schema["type"] == "string" else schema.get("minimum", 0)


@pytest.fixture(scope="module")
def run(request, blender_session, tmp_path_factory):
    from blender_scripts.backend import BlenderBackend

    task, plugin_path = request.param
    directory, input_directory = tmp_path_factory.mktemp(task.name), tmp_path_factory.mktemp("inputs")
    inputs = [
        value for name in task.required_inputs for value in build_input_arguments(name, input_directory)
    ]
    blender_session.clear_scene()
    with ExitStack() as stack:
        if task.name in TASK_PATHS["mine"]:
            server = stack.enter_context(start_mock_vlm())
            server.reply = answer_from_markers
            model_options = ("--vlm-url", server.url)
            arguments = ("mine", "--vlm", "mock", *model_options)
        else:
            model_options = ()
            arguments = ("render", "--tasks", task.name, *RENDER_OPTIONS)
            if tuple(task.required_inputs) == ("objects",):
                inputs += ["--backgrounds", "studio"]
        run = ContractRun(
            task,
            ("--plugin", plugin_path) if plugin_path else (),
            model_options,
            (*arguments, *inputs, *RUN_OPTIONS),
            InProcessPool(BlenderBackend("CPU")),
            directory / "run",
        )
        # Raising the pair count until a second shard has pairs renders no job beyond that shard.
        while len(list((directory / "probe").glob("data/*/*.parquet"))) < 2:
            run.generate_pairs(directory / "probe", run.pool)
            run.pair_count += 1
        run.pair_count -= 1
        run.generate_pairs(run.root, run.create_cached_pool())
        yield run


@pytest.fixture(scope="module")
def rows(run):
    rows = read_rows(run.root)
    assert len(rows) == run.pair_count
    return rows


def test_a_repeated_job_gives_the_same_views_and_rows(run, rows, tmp_path):
    """The backend has performed another job since, so this also detects state that leaks between jobs."""
    pool = InProcessPool(run.pool.backend)
    run.generate_pairs(tmp_path, pool, pair_count=run.pair_count - 1)
    assert read_rows(tmp_path) == rows[:-1]
    for ref, record in pool.cached_records.items():
        if isinstance(record, JobRecord):
            expected = run.pool.cached_records[ref]
            assert record.model_dump(exclude={"seconds"}) == expected.model_dump(exclude={"seconds"})


def test_an_interrupted_run_resumes_without_repeating_a_job(run, rows, tmp_path):
    first_pool, second_pool = run.create_cached_pool(interrupt_after=1), run.create_cached_pool()
    with pytest.raises(DatagenError, match="Interrupted"):
        run.generate_pairs(tmp_path, first_pool)
    run.generate_pairs(tmp_path, second_pool)
    assert first_pool.served_jobs[0].ref not in [job.ref for job in second_pool.served_jobs]
    assert read_rows(tmp_path) == rows
    assert read_rejects(tmp_path) == read_rejects(run.root)


@pytest.mark.parametrize("deleted_directories", [("data",), ("data", "views")], ids="+".join)
def test_deleted_shards_are_regenerated_identically(run, deleted_directories, tmp_path):
    """With `views` intact, the rows come from the stored jobs alone, by a task that has no inputs."""
    root, pool = shutil.copytree(run.root, tmp_path / "run"), run.create_cached_pool()
    shard_indices = ",".join(map(str, RunDirectory(root).list_known_shards()))
    for name in deleted_directories:
        shutil.rmtree(root / name)
    options = (*run.plugin_options, *run.model_options)
    invoke_command("regenerate", root, "--shard", shard_indices, *options, pool=pool)
    assert bool(pool.served_jobs) == ("views" in deleted_directories)
    assert snapshot_directory(root / "data") == snapshot_directory(run.root / "data")


def test_every_column_is_filled_or_declared_absent(run, rows):
    description = run.task.build_description()
    required = {*COMMON_COLUMNS, *description.columns} - {*description.optional_columns}
    required |= {"source_image"} if description.has_source_image else set()
    undeclared = {name for task in CATALOG.tasks.values() for name in task.columns} - {*description.columns}
    check_names = run.read_catalog().checks.keys()
    assert len({row["id"] for row in rows}) == len(rows)
    for row in rows:
        assert row.keys() == {*PAIRS.names, *description.columns}
        filled = {name for name, value in row.items() if value is not None}
        assert not required - filled, "These columns are empty, but their type does not include None."
        assert not undeclared & filled, "These columns are filled, but missing from `columns`."
        assert {result["check"] for result in row["checks"]} <= check_names


def test_verify_audits_every_row(run):
    output = invoke_command("verify", run.root, *run.plugin_options)
    assert re.fullmatch(rf"Verified {run.pair_count} pairs in \d+ shards\.\n", output)


def test_the_report_shows_the_task_and_its_charts(run, rows):
    run_directory = RunDirectory(run.root)
    contents, _ = build_report_data(run_directory, run_directory.read_info(), run.read_catalog())
    [section] = contents["tasks"]
    chart_titles = {chart.title for chart in run.task.build_description().charts}
    assert chart_titles <= {chart["title"] for chart in section["coverage"]}
    shown_ids = {contents["cards"][key]["id"] for key in section["sample"]}
    assert shown_ids and shown_ids <= {row["id"] for row in rows}
    page = run_directory.report_path.read_text(encoding="utf-8")
    assert all(pair_id in page for pair_id in shown_ids)


def test_load_dataset_opens_the_task(run, rows, tmp_path):
    pairs = datasets.load_dataset(str(run.root), run.task.name, cache_dir=str(tmp_path))["train"]
    assert list(pairs["id"]) == [row["id"] for row in rows]
    assert np.array_equal(pairs[0]["target_image"], decode_image_cell(rows[0]["target_image"]))
    if depth := pairs[0]["target_depth"]:
        assert depth.size == pairs[0]["target_image"].size and np.asarray(depth).dtype == np.float32


def test_every_format_that_supports_the_task_exports_every_pair(run, rows, tmp_path):
    description = run.read_catalog().get_task(run.task.name)
    for name in [name for name, format_class in FORMATS.items() if format_class.supports_task(description)]:
        output = invoke_command(
            "export", run.root, "--format", name, "--split", "all", "--out", tmp_path / name
        )
        assert f"Exported {len(rows)} {run.task.name} pairs" in output, name
        contents = b"".join(
            str(path).encode() + data for path, data in snapshot_directory(tmp_path / name).items()
        )
        assert all(row["id"].encode() in contents for row in rows), name


def test_predictions_are_scored(run, rows, tmp_path):
    (predictions := tmp_path / "predictions").mkdir()
    for row in rows[-2:]:
        (predictions / f"{row['id']}.png").write_bytes(row["target_image"]["bytes"])
    with start_mock_vlm() as server:
        server.reply = lambda request: build_schema_example(
            request.body["response_format"]["json_schema"]["schema"]
        )
        models = ("--vlm", "mock", "--vlm-url", server.url, "--flow", "opencv", "--vggt", "none")
        invoke_command("score", run.root, "--predictions", predictions, "--only-predicted", *models)
    results = json.loads((tmp_path / "predictions-scores" / "scores.json").read_bytes())
    assert results["tasks"][run.task.name]["scores"] and not results["failures"]
    assert {case["id"] for case in results["cases"] if case["values"]} == {row["id"] for row in rows[-2:]}


def test_a_plugin_gives_the_same_rows_in_ray_workers(run, rows, datagen, tmp_path):
    """The installed command runs on a copy of the file, in a directory outside the checkout."""
    shutil.copy(run.plugin_options[1], tmp_path / "my_task.py")
    options = ("--plugin", "my_task.py", "--workers", 2, "--pairs", run.pair_count, "--out", "run")
    datagen(*run.arguments, *options, cwd=tmp_path)
    assert read_rows(tmp_path / "run") == rows
