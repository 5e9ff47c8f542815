"""Model settings, the packages that each backend requires, and model startup."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, field_validator

from engine.errors import DatagenError, UsageError
from engine.models.client import CachedModelClient
from engine.models.query import InferenceModel
from engine.private_paths import conceal_model_path
from engine.text import format_list

# In evaluation order, cheapest first.
ROLES = ("yolo", "sam2", "sam3", "vlm")
# Server connection settings. They are not stored, and may change on resume.
CONNECTION_SETTINGS = {"vlm_url", "vlm_concurrency", "vlm_timeout", "vlm_retries"}
SAMPLED_BYTES = 2**20

ModelName = Annotated[str, Field(min_length=1)]


@dataclass(frozen=True)
class ModelBackend:
    adapter: str | None  # a class to host in a child process; None for a server
    extra: str
    modules: tuple[str, ...]

    @property
    def is_installed(self) -> bool:
        return all(map(find_spec, self.modules))


_TRANSFORMERS = ("torch", "transformers", "torchvision", "accelerate")
SAM2 = ModelBackend("engine.models.segmenters:Sam2", "models", _TRANSFORMERS)
SAM3 = ModelBackend("engine.models.segmenters:Sam3", "models", _TRANSFORMERS)
DETECTOR = ModelBackend(
    "engine.models.transformers_detector:TransformersDetector", "models", (*_TRANSFORMERS, "timm")
)
YOLO = ModelBackend(
    "engine.models.ultralytics_detector:UltralyticsDetector", "yolo", ("torch", "ultralytics")
)
LOCAL_VLM = ModelBackend("engine.models.local_vlm:LocalVlm", "models", (*_TRANSFORMERS, "llguidance"))
SERVER_VLM = ModelBackend(None, "server", ("openai",))
# Used only for scoring. It is on no package index, so no extra can install it.
VGGT = ModelBackend("engine.models.vggt_cameras:VggtCameras", "", ("torch", "torchvision", "einops", "vggt"))
VGGT_WEIGHTS = "facebook/VGGT-1B"
# VGGT's metadata omits torch and torchvision, caps numpy below 2 and requires a second OpenCV distribution.
INSTALL_VGGT = (
    "pip install torch torchvision einops huggingface_hub safetensors && "
    "pip install --no-deps git+https://github.com/facebookresearch/vggt.git"
)


class ModelSettings(BaseModel, frozen=True, extra="forbid"):
    checks: tuple[str, ...] = ()
    yolo: ModelName = "yolo26x.pt"
    sam2: ModelName = "facebook/sam2.1-hiera-large"
    sam3: ModelName = "facebook/sam3"
    vlm: ModelName = "Qwen/Qwen3-VL-8B-Instruct"
    rewrite: bool = False
    vlm_url: str | None = None
    vlm_concurrency: int = Field(
        default=8, ge=1, le=256, description="The number of concurrent requests to a VLM server."
    )
    vlm_timeout: float = Field(
        default=300, gt=0, le=86_400, description="The timeout of one request to a VLM server, in seconds."
    )
    vlm_retries: int = Field(
        default=8,
        ge=0,
        le=1000,
        description="The number of retries after a timeout, status 429 or a server error.",
    )

    @field_validator("checks")
    @classmethod
    def _sort_checks(cls, checks: tuple[str, ...]) -> tuple[str, ...]:
        if checks != ("none",) and (unknown := [name for name in checks if name not in ROLES]):
            raise ValueError(f"{unknown[0]!r} is not a model check. Use {format_list(ROLES)}, or none alone")
        return tuple(role for role in ROLES if role in checks)

    @field_validator("vlm_url")
    @classmethod
    def _validate_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("it should be like http://localhost:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("it may hold no password or query. Put the key in DATAGEN_VLM_KEY")
        return url

    @property
    def job_concurrency(self) -> int:
        """The job concurrency that keeps every model busy and saturates `vlm_concurrency`."""
        return len(self.checks) + 1 + (self.vlm_concurrency // 4 if self.vlm_url else 0)

    def get_backend(self, role: str) -> ModelBackend:
        return {
            "yolo": YOLO if self.yolo.endswith(".pt") else DETECTOR,
            "sam2": SAM2,
            "sam3": SAM3,
            "vlm": SERVER_VLM if self.vlm_url else LOCAL_VLM,
        }[role]

    def get_model_names(self) -> dict[str, str]:
        return {role: get_public_name(getattr(self, role)) for role in self.checks}


def get_public_name(model: str) -> str:
    """The model's name in rows and cache keys. A local model is identified by content, not by path."""
    path = Path(model)
    if not (path.is_absolute() and path.exists()):
        return conceal_model_path(model)
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, path.glob("[!.]*"))) if path.is_dir() else [path]:
        size = file.stat().st_size
        with file.open("rb") as content:
            for offset in (0, size // 2, max(0, size - SAMPLED_BYTES)):
                content.seek(offset)
                digest.update(content.read(SAMPLED_BYTES))
    return f"{path.name}@{digest.hexdigest()[:12]}"


def require_extras(settings: ModelSettings, roles: Collection[str], option_name: str | None = None) -> None:
    """`option_name` is the option that the error names; the default is --checks."""
    missing_roles = [role for role in roles if not settings.get_backend(role).is_installed]
    if missing_roles:
        extras = ",".join(sorted({settings.get_backend(role).extra for role in missing_roles}))
        command = f'pip install ".[{extras}]"'
        option = option_name or f"--checks {','.join(missing_roles)}"
        raise UsageError(f"{option} needs more packages. In the checkout, run: {command}")


def get_library_versions(settings: ModelSettings, roles: Collection[str]) -> dict[str, str]:
    modules = sorted({module for role in roles for module in settings.get_backend(role).modules})
    # Ultralytics has two distributions, whose names differ from the module's.
    distributions = packages_distributions() if modules else {}
    return {module: version(distributions[module][0]) for module in modules if module in distributions}


@contextmanager
def start_models(
    settings: ModelSettings, roles: Collection[str], log_path: Path, log_message: Callable[[str], None]
) -> Iterator[CachedModelClient]:
    """Raises before the block unless every model is ready."""
    running: dict[str, InferenceModel] = {}
    with ExitStack() as stack:
        # Start the server client first, because it fails fastest.
        for role in sorted(roles, key=lambda role: settings.get_backend(role) is not SERVER_VLM):
            log_message(f"Starting the {role} check with {getattr(settings, role)}.")
            running[role] = stack.enter_context(closing(_start_model(settings, role, log_path)))
        yield CachedModelClient(settings.get_model_names(), running)


def _start_model(settings: ModelSettings, role: str, log_path: Path) -> Any:
    if adapter := settings.get_backend(role).adapter:
        from engine.models.hosting import HostedModel

        try:
            return HostedModel(adapter, getattr(settings, role), log_path)
        except DatagenError as error:
            raise DatagenError(f"{error} To use another model, give --{role} MODEL.") from None
    from engine.models.server_vlm import ServerVlm

    assert settings.vlm_url
    server = ServerVlm(
        settings.vlm, settings.vlm_url, settings.vlm_concurrency, settings.vlm_timeout, settings.vlm_retries
    )
    server.check_connection()
    return server
