"""Starts Blender in this process. Call it before anything else imports bpy."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import psutil


def start_blender(threads: int, use_gpu: bool = False) -> str:
    """Returns the device that will render: CPU, OPTIX, CUDA and so on."""
    with _limit_cpu_affinity(threads):
        from blender_scripts import session

        session.current.threads = threads
        return session.select_render_device(use_gpu)


@contextmanager
def _limit_cpu_affinity(count: int) -> Iterator[None]:
    """Temporarily restricts the CPU affinity to `count` cores.

    Blender sizes its thread pools from the affinity at import. If sized for the whole machine,
    idle threads spin while Cycles renders, and a one-thread worker uses two cores.
    """
    if not count or not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = sorted(os.sched_getaffinity(0))
    first = os.getpid() % len(cores)  # so that workers that start together do not queue on one core
    os.sched_setaffinity(0, (cores[first:] + cores[:first])[:count])
    try:
        yield
    finally:
        for thread in psutil.Process().threads():
            try:
                os.sched_setaffinity(thread.id, cores)
            except ProcessLookupError:
                continue
