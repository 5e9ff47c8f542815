import contextlib
import logging
import os
import shutil
import time
from ipaddress import ip_address
from types import SimpleNamespace

import psutil
import pytest

from engine.core import input_cache
from engine.errors import AssetError, DatagenError
from engine.runtime.workers.capacity import WorkerAllocation
from engine.runtime.workers.local_ray import start_local_ray
from engine.runtime.workers.worker import JobFailure

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def existing_connections():
    """Other tests of this process download weights, and keep their connections alive."""
    return {connection.laddr for connection in psutil.Process().net_connections()}


@pytest.fixture(scope="module")
def log(tmp_path_factory, existing_connections):
    path = tmp_path_factory.mktemp("pool") / "log"
    with start_local_ray(path):
        yield path


def run_jobs(
    log,
    *actions,
    timeout_seconds=60,
    create_backend=lambda *_: SimpleNamespace(device="CPU"),
    worker_bytes=2**31,
):
    from engine.runtime.workers.pool import WorkerPool

    with contextlib.closing(
        WorkerPool([WorkerAllocation(1, 1, 0, None, worker_bytes)], create_backend, log, timeout_seconds)
    ) as pool:
        return [outcome for _, outcome in pool.map(SimpleNamespace(perform=action) for action in actions)]


def test_a_notice_from_the_workers_is_shown_once(log):
    from engine.runtime.workers.pool import WorkerPool

    backend, notices = SimpleNamespace(device="CPU", notices=["old driver"]), []
    with contextlib.closing(
        WorkerPool([WorkerAllocation(1, 1, 0, None, 0)], lambda *_: backend, log, 60)
    ) as pool:
        pool.on_notice = notices.append
        results = list(pool.map([SimpleNamespace(perform=lambda backend: os.getpid())] * 2))
    assert len({pid for _, pid in results}) == 2 and notices == ["old driver"]


def test_warnings_about_assets_are_shown_once_each_up_to_a_limit(log):
    from engine.runtime.workers.pool import MAX_NOTICE_COUNT, WorkerPool

    def log_warnings(backend):
        for index in (0, *range(50)):
            logging.getLogger("blender_scripts.importing.importer").warning("repair %d", index)

    backend, notices = SimpleNamespace(device="CPU"), []
    with contextlib.closing(
        WorkerPool([WorkerAllocation(1, 1, 0, None, 2**40)], lambda *_: backend, log, 60)
    ) as pool:
        pool.on_notice = notices.append
        list(pool.map([SimpleNamespace(perform=log_warnings)] * 2))
    assert notices[:-1] == [f"repair {index}" for index in range(MAX_NOTICE_COUNT)]
    assert str(log) in notices[-1] and "repair 49" in log.read_text()


def test_a_bad_asset_fails_its_job_and_keeps_the_worker(log):
    def raise_error(backend):
        os.write(1, b"chatter from C\n")
        raise AssetError("unreadable", "it is broken")

    before, failure, after = run_jobs(log, lambda _: os.getpid(), raise_error, lambda _: os.getpid())
    assert failure == JobFailure("unreadable", "it is broken")
    assert before == after
    assert "chatter from C" in log.read_text()


def test_a_crashed_job_is_retried_on_a_new_worker(log, tmp_path):
    def crash_once(backend):
        if not (tmp_path / "crashed").exists():
            (tmp_path / "crashed").touch()
            os._exit(9)
        return "second try"

    retried, crashed, after = run_jobs(log, crash_once, lambda _: os._exit(9), lambda _: "alive")
    assert (retried, crashed.reason, after) == ("second try", "worker_crashed", "alive")


def test_the_timeout_applies_between_heartbeats(log):
    def run_slow_job(backend):
        for step in range(8):
            time.sleep(0.5)
            yield step / 8
        return "done"

    done, hung = run_jobs(log, run_slow_job, lambda _: time.sleep(600), timeout_seconds=3)
    assert (done, hung.reason) == ("done", "timed_out")


def test_a_worker_over_its_memory_limit_is_replaced(log):
    first, second = run_jobs(log, lambda _: os.getpid(), lambda _: os.getpid(), worker_bytes=1)
    assert first != second


def test_a_backend_startup_error_stops_the_run(log):
    def raise_error(threads, use_gpu):
        raise DatagenError("no Blender here")

    with pytest.raises(DatagenError, match="no Blender here"):
        run_jobs(log, lambda _: None, create_backend=raise_error)


def test_ray_uses_only_loopback(log, existing_connections):
    addresses = set()
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            connections = [
                connection
                for connection in process.net_connections()
                if connection.laddr not in existing_connections
            ]
            addresses |= {
                end.ip for connection in connections for end in (connection.laddr, connection.raddr) if end
            }
    assert addresses
    assert all(ip_address(address.removeprefix("::ffff:")).is_loopback for address in addresses), addresses


def test_an_idle_worker_crash_does_not_use_up_a_retry(log, tmp_path):
    from engine.runtime.workers.pool import WorkerPool

    def crash_twice(backend):
        (tmp_path / str(os.getpid())).touch()
        return "third try" if len(list(tmp_path.iterdir())) == 3 else os._exit(9)

    pool = WorkerPool([WorkerAllocation(1, 1, 0, None)], lambda *_: SimpleNamespace(device="CPU"), log, 60)
    with contextlib.closing(pool):
        [(_, pid)] = pool.map([SimpleNamespace(perform=lambda _: os.getpid())])
        psutil.Process(pid).kill()
        assert [outcome for _, outcome in pool.map([SimpleNamespace(perform=crash_twice)])] == ["third try"]


def test_a_full_disk_stops_the_run_without_rejecting_an_asset(log):
    def fail_on_a_full_disk(backend):
        shutil.disk_usage = lambda directory: SimpleNamespace(free=0)
        raise AssetError("import_failed", "the importer could not write")

    with pytest.raises(DatagenError, match="is full"):
        run_jobs(log, fail_on_a_full_disk)


def test_a_deleted_input_stops_the_run_and_is_not_rejected(log, tmp_path):
    from engine.runtime.workers.pool import WorkerPool

    def create_reading_job(content_hash):
        return SimpleNamespace(
            perform=lambda _: input_cache.get_local_path(content_hash, tmp_path / content_hash).exists()
        )

    pool = WorkerPool([WorkerAllocation(1, 1, 0, None)], lambda *_: SimpleNamespace(device="CPU"), log, 60)
    pool.inputs = {"gone": tmp_path / "gone"}
    with contextlib.closing(pool):
        assert [outcome for _, outcome in pool.map([create_reading_job("never there")])] == [False]
        with pytest.raises(DatagenError, match="gone was readable when the run started"):
            list(pool.map([create_reading_job("gone")]))
