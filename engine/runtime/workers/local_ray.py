"""A private local Ray instance: loopback only, token-authenticated, with no outbound requests."""

import contextlib
import logging
import os
import secrets
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

from engine.cleanup_process import OWNER_VARIABLE, create_temporary_directory
from engine.errors import DatagenError

OBJECT_STORE_BYTES = 256 * 2**20
# Ray's socket paths add 70 characters to its directory, and a socket path is limited to 107.
MAX_TEMP_ROOT_LENGTH = 20
ENVIRONMENT_OVERRIDES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds to loopback, on Linux too
    "RAY_AUTH_MODE": "token",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "SPT_NOENV": "1",  # otherwise agents overwrite the environment by which the cleanup identifies them
    "RAY_prestart_worker_first_driver": "0",  # prestarted workers cannot host our actors
}
# Ray reads its token once in a process, so every Ray that the process starts shares one.
TOKEN = secrets.token_hex(32)


def import_private_ray() -> Any:
    """Imports ray with ENVIRONMENT_OVERRIDES, some of which it reads only once, on import."""
    if "ray" in sys.modules and os.environ.get("RAY_AUTH_TOKEN") != TOKEN:
        raise DatagenError(
            "ray was imported before datagen could restrict it to loopback, so it would listen on the "
            "network. Remove `import ray` from the top level of your plugin."
        )
    os.environ.update(ENVIRONMENT_OVERRIDES, RAY_AUTH_TOKEN=TOKEN)
    import ray

    return ray


@contextlib.contextmanager
def start_local_ray(log_path: Path) -> Iterator[None]:
    """Runs Ray for the duration of the block.

    Standard output is redirected to `log_path`, so progress must use standard error.
    """
    ray = import_private_ray()
    with create_private_home() as home, redirect_logs(log_path):
        worker_environment = {"HOME": str(Path.home()), "TMPDIR": home}
        try:
            # Ray adds the working directory to the workers' path; a user's engine.py would shadow ours.
            with patch.dict(os.environ, {"HOME": home, OWNER_VARIABLE: home}), contextlib.chdir(home):
                ray.init(
                    address="local",
                    include_dashboard=False,
                    runtime_env={"env_vars": worker_environment},
                    object_store_memory=OBJECT_STORE_BYTES,
                    log_to_driver=False,
                    configure_logging=False,
                    _temp_dir=home,
                )
            handle_sigterm_as_interrupt()
            yield
        finally:
            ray.shutdown()


@contextlib.contextmanager
def create_private_home() -> Iterator[str]:
    """Creates the directory that Ray uses as HOME and for temporary files."""
    root = tempfile.gettempdir()
    with create_temporary_directory("dg", root if len(root) <= MAX_TEMP_ROOT_LENGTH else "/tmp") as home:
        # Without this file in HOME, Ray queries cloud metadata addresses.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        yield str(home)


def handle_sigterm_as_interrupt() -> None:
    """Schedulers pre-empt with SIGTERM. Ray's own handler would print a stack dump and no advice."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def get_driver_affinity_options() -> dict[str, Any]:
    """Actor options that select the driver's node and reserve no CPU."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    strategy = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    return {"num_cpus": 0, "scheduling_strategy": strategy}


@contextlib.contextmanager
def redirect_logs(path: Path) -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in ("ray", "engine", "py.warnings")]
    logging.captureWarnings(True)
    # Ray reports dead workers on standard output, regardless of its logging configuration.
    with path.open("a", buffering=1, encoding="utf-8") as log, contextlib.redirect_stdout(log):
        handler = logging.StreamHandler(log)
        handler.setFormatter(logging.Formatter("%(asctime)s %(name)s %(message)s"))
        for logger in loggers:
            logger.handlers, logger.propagate = [handler], False
        try:
            yield
        finally:
            logging.captureWarnings(False)
            for logger in loggers:
                logger.handlers = [logging.NullHandler()]
