"""Makes the hosted background generator available to workers on any node."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from engine.arrays import Array
from engine.errors import DatagenError
from engine.imaging.sizes import Size
from engine.models.background_generator import BACKGROUND_ADAPTER, BackgroundQuery
from engine.models.sampling import SamplingSettings
from engine.runtime.workers.local_ray import get_driver_affinity_options

ACTOR_NAME = "background_generator"
HEARTBEAT_INTERVAL_SECONDS = 5


class _BackgroundActor:
    """Forwards Ray calls to a HostedModel, which loads the model and restarts it after a crash."""

    def start_model(self, model: str, log_path: Path, settings: SamplingSettings) -> DatagenError | None:
        from engine.models.hosting import HostedModel

        try:
            # No timeout: a large diffusion model on a CPU can take hours for one image.
            self._model = HostedModel(BACKGROUND_ADAPTER, model, log_path, (settings,), timeout_seconds=None)
        except DatagenError as error:
            return error
        return None

    def generate_image(self, query: BackgroundQuery) -> Array:
        [image] = self._model.answer_queries([query])
        return image


@contextmanager
def start_background_service(model: str, log_path: Path, settings: SamplingSettings) -> Iterator[None]:
    """Loads `model` once, on the driver's node. It shares the cores and the GPUs with the workers."""
    import ray

    environment = {"env_vars": {"RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}}
    actor_class: Any = ray.remote(**get_driver_affinity_options())(_BackgroundActor)
    actor = actor_class.options(name=ACTOR_NAME, runtime_env=environment).remote()
    try:
        try:
            error: Any = ray.get(actor.start_model.remote(model, log_path.resolve(), settings))
        except ray.exceptions.RayError:
            error = f"{model} cannot be loaded: it crashed (see {log_path})."
        if error:
            raise DatagenError(f"The model {error}")
        yield
    finally:
        ray.kill(actor)


def generate_background(prompt: str, size: Size, seed: int) -> Generator[float, None, Array]:
    """Call from a job. Yields heartbeats while it waits, so that the worker does not time out."""
    import ray

    query = BackgroundQuery(prompt=prompt, size=size, seed=seed)
    result_ref: Any = ray.get_actor(ACTOR_NAME).generate_image.remote(query)
    while not ray.wait([result_ref], timeout=HEARTBEAT_INTERVAL_SECONDS)[0]:
        yield 0.0
    image: Array = ray.get(result_ref)
    return image
