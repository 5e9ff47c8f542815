"""TexVerse: Sketchfab models, as GLB files with 1K textures, from the Hugging Face Hub or a local copy."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import ijson
from huggingface_hub import HfFileSystem

from assets_manifest.columns import Row
from assets_manifest.licenses import normalize_license
from assets_manifest.names import infer_name_from_label
from assets_manifest.sources.fetching import FetchRequest, resolve_output_path, save_stream
from engine.errors import DatagenError, UsageError

INDEX_FILE_NAME = "metadata.json"
INDEX_DATASET, MODEL_DATASET = "YiboZhang2001/TexVerse", "YiboZhang2001/TexVerse-1K"
MODEL_DIRECTORY = "glbs/glbs_1k/"


def fetch(request: FetchRequest) -> Iterator[Row]:
    """Yields rows in index order. The index is streamed, and read no further than needed."""
    if request.count is None:
        raise UsageError("TexVerse contains terabytes of models, so --count is required.")
    is_allowed = request.license_predicate
    for uid, entry in _iter_entries(request):
        license = _parse_license(str(entry.get("license") or ""))
        dataset_path = next(
            (name for name in entry.get("glb_paths") or () if name.startswith(MODEL_DIRECTORY)), None
        )
        if dataset_path is None or not is_allowed(license):
            continue
        path = resolve_output_path(request.output_directory, dataset_path.removeprefix(MODEL_DIRECTORY))
        try:
            if not path.exists():
                with _open_dataset_file(request, MODEL_DATASET, dataset_path) as content:
                    save_stream(content, path)
        except FileNotFoundError:
            request.warn(f"{dataset_path} is in the index but not in the collection.")
            continue
        title = str(entry.get("name") or "")
        yield {
            "path": path.relative_to(request.output_directory).as_posix(),
            "name": infer_name_from_label(title),
            "license": license,
            "attribution": ", ".join(
                filter(None, (title, _get_author(entry), f"https://sketchfab.com/3d-models/{uid}"))
            ),
        }


def _iter_entries(request: FetchRequest) -> Iterator[tuple[str, dict[str, Any]]]:
    try:
        with _open_dataset_file(request, INDEX_DATASET, INDEX_FILE_NAME) as index:
            yield from ((uid, entry) for uid, entry in ijson.kvitems(index, "") if isinstance(entry, dict))
    except FileNotFoundError as error:
        location = " or ".join(map(str, request.local_paths)) or INDEX_DATASET
        raise UsageError(f"{location} has no {INDEX_FILE_NAME}, so it is not a copy of TexVerse.") from error
    except ijson.JSONError as error:
        raise DatagenError(
            f"TexVerse's {INDEX_FILE_NAME} is corrupt or truncated; download it again."
        ) from error


@contextmanager
def _open_dataset_file(request: FetchRequest, dataset: str, name: str) -> Iterator[IO[bytes]]:
    if request.local_paths:
        copies = [local_path / name for local_path in request.local_paths]
        with next(filter(Path.is_file, copies), copies[0]).open("rb") as file:
            yield file
        return
    try:
        with HfFileSystem().open(f"datasets/{dataset}/{name}", "rb") as file:
            yield file
    except (FileNotFoundError, ijson.JSONError):
        raise
    except Exception as error:  # the exception types depend on the huggingface_hub version
        raise DatagenError(
            f"Fetching {name} from {dataset} failed ({error}). Run the command again to resume, "
            "or give a local copy with --from."
        ) from error


def _parse_license(name: str) -> str:
    """Sketchfab's short names omit the CC prefix: by, by-nc-sa."""
    return normalize_license(f"CC {name}" if name.startswith("by") else name)


def _get_author(entry: dict[str, Any]) -> str | None:
    user = entry.get("user")
    return user.get("displayName") or user.get("username") if isinstance(user, dict) else user
