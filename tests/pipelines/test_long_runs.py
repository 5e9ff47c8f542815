"""Compares runs with kills, a full disk, a hanging asset and a lost node to an uninterrupted run."""

import contextlib
import os
import random
import shlex
import shutil
import signal
import subprocess
import time
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

from pipelines.render.inputs import select_round_robin
from tests.model_files import WEDGE, encode_png, write_gltf, write_obj
from tests.support.cluster import (
    BIN,
    Cluster,
    build_tmpfs_command,
    find_worker_processes,
    get_descendants,
    is_running,
    kill_process_tree,
    restore_default_sigint,
    wait_until,
)
from tests.support.runs import read_rejects, read_rows, read_shard_files, snapshot_directory

pytestmark = pytest.mark.slow

OBJECT_COUNT, HANGING_JOB_INDEX, PAIR_COUNT = 16, 12, 104


def write_hanging_blend(bpy, path):
    """Writes a mesh with a modifier of 2**31 - 1 iterations, which only a render evaluates."""
    tree = bpy.data.node_groups.new("endless", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    first, blur, move, last = (
        tree.nodes.new(kind)
        for kind in (
            "NodeGroupInput",
            "GeometryNodeBlurAttribute",
            "GeometryNodeSetPosition",
            "NodeGroupOutput",
        )
    )
    blur.inputs["Iterations"].default_value = 2**31 - 1
    tree.links.new(tree.nodes.new("GeometryNodeInputIndex").outputs[0], blur.inputs["Value"])
    tree.links.new(blur.outputs[0], move.inputs["Offset"])
    tree.links.new(first.outputs[0], move.inputs["Geometry"])
    tree.links.new(move.outputs[0], last.inputs[0])
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=30, y_subdivisions=30)
    modifier = bpy.context.object.modifiers.new("endless", "NODES")
    modifier.show_viewport, modifier.node_group = False, tree
    bpy.data.libraries.write(str(path), {bpy.context.object})


@pytest.fixture(scope="module")
def assets(tmp_path_factory, blender_session):
    """Objects whose textures are outside their directory, at relative and absolute paths."""
    import bpy

    root = tmp_path_factory.mktemp("assets")
    (root / "models").mkdir()
    hanging_index = select_round_robin([tuple(range(OBJECT_COUNT))], 0, HANGING_JOB_INDEX)
    for index in range(OBJECT_COUNT):
        path, texture = root / "models" / f"{index:02d}" / "block", root / f"paint-{index}.png"
        path.parent.mkdir()
        texture.write_bytes(encode_png((200, 15 * index, 60)))
        vertices = WEDGE * [1.5 + index / 20, 0.6, 1]
        if index == hanging_index:
            blender_session.clear_scene()
            write_hanging_blend(bpy, path.with_suffix(".blend"))
            blender_session.clear_scene()
        elif index % 2:
            write_obj(path.with_suffix(".obj"), f"map_Kd {texture}", vertices=vertices)
        else:
            write_gltf(path.with_suffix(".gltf"), f"../../{texture.name}", vertices=vertices)
    return root


def build_render_arguments(assets, run, pairs=PAIR_COUNT):
    options = f"--tasks move --backgrounds studio --size 48 --quality draft --shard-size 24 --pairs {pairs}"
    options += " --test-fraction 0.3 --workers 2 --hang-timeout 15"
    return ["render", "--objects", str(assets / "models"), "--out", str(run), *options.split()]


@contextlib.contextmanager
def start_driver(arguments, **options):
    options["preexec_fn"] = restore_default_sigint
    with subprocess.Popen(
        [BIN / "datagen", *arguments], stderr=subprocess.PIPE, text=True, **options
    ) as driver:
        try:
            yield driver
        finally:
            kill_process_tree(driver)


def get_job_mtimes(run):
    return {path: path.stat().st_mtime_ns for path in run.glob("views/*/*.msgpack")}


@pytest.fixture(scope="module")
def reference_run(assets, tmp_path_factory, datagen):
    run = tmp_path_factory.mktemp("calm")
    datagen(*build_render_arguments(assets, run))
    return run


def test_an_asset_that_hangs_becomes_a_reject(reference_run):
    [reject] = [reject for reject in read_rejects(reference_run) if reject["stage"] == "load"]
    assert (reject["reason"], reject["label"]) == ("timed_out", "block.blend")


def test_twenty_kills_and_a_full_disk_change_no_row(assets, reference_run, tmp_path, datagen):
    rng, run, temporary_directory = (
        random.Random(0),
        tmp_path / "run",
        Path(f"/tmp/dg-test-{os.getpid()}"[:20]),
    )
    temporary_directory.mkdir()
    kill_count, stop_signals = 0, [signal.SIGKILL] * 5 + [signal.SIGINT, signal.SIGTERM]
    rng.shuffle(stop_signals)
    for session_index, stop_signal in enumerate(stop_signals):
        before = get_job_mtimes(run)
        # On any machine, this session neither finishes nor gets past the hanging job.
        arguments = [*build_render_arguments(assets, run, 10 * PAIR_COUNT), "--hang-timeout", "9999"]
        with start_driver(arguments, env=os.environ | {"TMPDIR": str(temporary_directory)}) as driver:
            wait_until(lambda: find_worker_processes(driver))
            # Every second session gets up to 30 s to commit a job.
            deadline = time.monotonic() + (0 if session_index % 2 else 30)
            wait_until(lambda: time.monotonic() > deadline or len(get_job_mtimes(run)) > len(before))  # noqa: B023
            if not session_index:
                assert (
                    "Another datagen process"
                    in datagen(*build_render_arguments(assets, run), status=1).stderr
                )
            # Kill only two workers, because a job is abandoned after three worker deaths.
            for _ in range(2):
                time.sleep(rng.uniform(0, 0.5))
                with contextlib.suppress(psutil.NoSuchProcess):
                    rng.choice(wait_until(lambda: find_worker_processes(driver))).kill()
                kill_count += 1
            time.sleep(rng.uniform(0, 0.5))
            child_processes = get_descendants(driver)
            driver.send_signal(stop_signal)
            assert driver.wait() != 0
            assert stop_signal == signal.SIGKILL or "run the same command to resume" in driver.stderr.read()
            kill_count += 1
            wait_until(lambda: not any(map(is_running, child_processes)), 20)  # noqa: B023
        assert before.items() <= get_job_mtimes(run).items(), "no finished job is lost or done again"
        wait_until(lambda: not any(temporary_directory.iterdir()), 60)
    temporary_directory.rmdir()
    assert kill_count > 20
    assert "unfinished" in datagen("verify", run, status=1).stdout

    run.rename(saved := tmp_path / "saved")
    run.mkdir()
    script = """cp -a "$SAVED/." "$RUN"; truncate -s 0 "$RUN/spare"; head -c 20000 /dev/zero >"$RUN/spare"
        cat /dev/zero >"$RUN/filler"; rm "$RUN/spare"; {}; status=$?
        rm "$RUN/filler"; cp -a "$RUN" "$SAVED-full"; exit $status"""
    command = script.format(shlex.join([str(BIN / "datagen"), *build_render_arguments(assets, run)]))
    environment = os.environ | {"SAVED": str(saved), "RUN": str(run)}
    full = subprocess.run(
        build_tmpfs_command(run, command, "16m"), env=environment, capture_output=True, text=True
    )
    assert (full.returncode, "run the same command to resume" in full.stderr) == (1, True), full.stderr
    assert "Traceback" not in full.stderr
    (tmp_path / "saved-full").replace(run)

    datagen(*build_render_arguments(assets, run))
    datagen("verify", run)
    assert read_rows(run) == read_rows(reference_run)
    assert read_rejects(run) == read_rejects(reference_run)


def test_a_cluster_without_a_shared_disk_survives_losing_a_node(assets, reference_run, tmp_path, datagen):
    run, pairs = tmp_path / "run", 72
    with Cluster() as cluster:
        head, other = cluster.add_node(), cluster.add_node(hidden_directory=assets)
        arguments = [
            *build_render_arguments(assets, run, pairs),
            "--address",
            cluster.address,
            "--hang-timeout",
            "120",
        ]
        with start_driver(arguments, env=cluster.environment) as driver:

            def list_transferred_suffixes():
                return {path.suffix for path in Path(cluster.home).glob("datagen-inputs-*/**/*.*")}

            wait_until(
                lambda: list_transferred_suffixes() >= {".obj", ".gltf", ".png"} or driver.poll() is not None
            )
            connections = [
                connection
                for process in (psutil.Process(driver.pid), *get_descendants(head), *get_descendants(other))
                if is_running(process)
                for connection in process.net_connections()
            ]
            assert driver.poll() is None, driver.stderr.read()
            kill_process_tree(other)
            assert driver.wait(600) == 0, driver.stderr.read()
            assert "Running 2 workers on 2 nodes" in driver.stderr.read()
        wait_until(lambda: not find_worker_processes(head) and not list_transferred_suffixes(), 60)
    addresses = {
        address.ip.removeprefix("::ffff:")
        for connection in connections
        for address in (connection.laddr, connection.raddr)
        if address
    }
    assert addresses and all(ip_address(address).is_loopback for address in addresses), addresses
    assert "A worker died" in (run / "datagen.log").read_text()
    datagen("verify", run)
    rows, first = read_rows(run), {row["id"]: row for row in read_rows(reference_run)}
    assert len(rows) == pairs
    assert rows == [first[row["id"]] for row in rows]


def test_regenerate_invalidates_loader_cache_and_repairs_shards(assets, reference_run, tmp_path, datagen):
    from datasets import load_dataset

    def load_ids():
        splits = load_dataset(str(run), "move", cache_dir=str(tmp_path / "cache"))
        return {row_id for split in splits.values() for row_id in split["id"]}

    run = Path(shutil.copytree(reference_run, tmp_path / "run"))
    previous_ids = load_ids()
    assert "Shard 1 has seed" in datagen("regenerate", run, "--shard", 1, "--seed", 7).stderr
    assert load_ids() == {row["id"] for row in read_rows(run)} != previous_ids
    assert all(read_shard_files(run, index) == read_shard_files(reference_run, index) for index in (0, 2, 3))
    assert "regenerated with seeds of their own: 1." in (run / "README.md").read_text()
    datagen("verify", run)

    before = {path: content for path, content in snapshot_directory(run).items() if path.suffix == ".parquet"}
    (run / "shards/00001.json").write_text("{")
    next(run.glob("data/move/*-00002.parquet")).write_bytes(b"torn")
    verify_output = datagen("verify", run, status=1).stdout
    datagen(*shlex.split(verify_output.split("To repair: datagen ")[1]))
    assert before.items() <= snapshot_directory(run).items()

    for record in ("00000.json", max(run.glob("shards/*")).name):
        (run / "shards" / record).unlink()
    datagen(*shlex.split(datagen("verify", run, status=1).stdout.split("To repair: datagen ")[1]))
    previous_ids = load_ids()
    assert len(previous_ids) == PAIR_COUNT, "a last shard without a record must be truncated at --pairs"
    datagen(*build_render_arguments(assets, run, len(previous_ids) + 5))
    assert load_ids() > previous_ids
    datagen("verify", run)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--shard 99", "has no shard 99"),
        ("--shard 2-1", "should be like 3 or 10-19"),
        ("--shard 0 --address local", "should be auto, or the head's HOST:PORT"),
    ],
)
def test_a_bad_request_to_regenerate_changes_nothing(reference_run, datagen, arguments, message):
    before = snapshot_directory(reference_run)
    assert message in datagen("regenerate", reference_run, *arguments.split(), status=2).stderr
    assert snapshot_directory(reference_run) == before
