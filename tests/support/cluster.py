"""A Ray cluster on loopback, isolated like the product's local Ray, and process-tree helpers."""

import contextlib
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from engine.cleanup_process import OWNER_VARIABLE
from engine.runtime.workers.local_ray import (
    ENVIRONMENT_OVERRIDES,
    OBJECT_STORE_BYTES,
    TOKEN,
    create_private_home,
)

BIN = Path(sys.executable).parent
# `ray start` cannot add a node while Ray is restricted to loopback. Ray's test clusters add one this way.
JOIN_SCRIPT = """
import signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams
ports = dict(node_manager_port=0, dashboard_agent_listen_port=0, min_worker_port=0, max_worker_port=0)
addresses = dict(gcs_address=sys.argv[1], node_ip_address="127.0.0.1")
node = Node(RayParams(num_cpus=1, object_store_memory=int(sys.argv[2]), **addresses, **ports), head=False)
print("runtime started")
signal.pause()
"""
UNSHARE = ["unshare", "--map-root-user", "--mount"]


def build_tmpfs_command(directory, script, size="1m"):
    """A command that runs `script` with an empty tmpfs of `size` mounted on `directory`."""
    mount = f"mount -t tmpfs -o size={size} tmpfs {shlex.quote(str(directory))}"
    if subprocess.run([*UNSHARE, "sh", "-c", mount], capture_output=True).returncode:
        pytest.skip("this user may not mount a tmpfs in a namespace")
    return [*UNSHARE, "sh", "-c", f"{mount} && {script}"]


def restore_default_sigint():
    """A `preexec_fn`: a shell's background jobs inherit an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def wait_until(condition, timeout_seconds=300):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition was not met within {timeout_seconds} s"
        time.sleep(0.05)
    return result


def get_descendants(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(process.pid).children(recursive=True)
    return []


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def find_worker_processes(process):
    workers = []
    for child in get_descendants(process):
        with contextlib.suppress(psutil.Error):
            workers += [child] if " ".join(child.cmdline()).startswith("ray::Worker") else []
    return workers


def kill_process_tree(process):
    children = get_descendants(process)
    process.kill()
    for child in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()
    process.wait()


class Cluster(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.home = self.enter_context(create_private_home())
        self.environment = os.environ | ENVIRONMENT_OVERRIDES | {"RAY_AUTH_TOKEN": TOKEN}
        self.environment |= dict.fromkeys(("HOME", "TMPDIR", "RAY_TMPDIR", OWNER_VARIABLE), self.home)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.nodes = []

    def add_node(self, hidden_directory=None):
        """The first node is the head. `hidden_directory` appears empty to the new node."""
        command = [sys.executable, "-c", JOIN_SCRIPT, self.address, str(OBJECT_STORE_BYTES)]
        if not self.nodes:
            command = [
                str(BIN / "ray"),
                "start",
                "--head",
                "--block",
                "--include-dashboard=false",
                "--num-cpus=1",
            ]
            command += [
                f"--port={self.port}",
                "--node-ip-address=127.0.0.1",
                "--dashboard-agent-listen-port=0",
            ]
            command += [
                f"--object-store-memory={OBJECT_STORE_BYTES}",
                "--min-worker-port=0",
                "--max-worker-port=0",
            ]
        log_path = Path(self.home, f"node-{len(self.nodes)}.log")
        with log_path.open("w") as output:
            node = subprocess.Popen(
                build_tmpfs_command(hidden_directory, f"exec {shlex.join(command)}")
                if hidden_directory
                else command,
                env=self.environment | {"PYTHONUNBUFFERED": "1"},
                cwd=self.home,
                stdout=output,
                stderr=output,
            )
        self.callback(kill_process_tree, node)
        self.nodes.append(node)
        wait_until(lambda: node.poll() is not None or "runtime started" in log_path.read_text())
        assert node.poll() is None, log_path.read_text()
        return node
