"""inputs.json lists a run's input files, so that a mismatch can name the files that differ."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import BaseModel, RootModel

from engine.file_names import replace_invalid_utf8
from engine.text import format_list

MAX_LISTED_FILES = 5


class InputFile(BaseModel):
    name: str  # relative to the input that holds it, so that it stays the same when the inputs move
    side_file_names: list[str] = []
    metadata_digest: str | None = None  # of its metadata from a manifest or an option


class InputIndex(RootModel[dict[str, InputFile]]):
    """By content hash."""

    def describe_changes(self, current: "InputIndex") -> list[str]:
        """One clause for each file that differs in `current`, up to `MAX_LISTED_FILES`."""
        old, new = self.root, current.root
        removed = {file.name for key, file in old.items() if key not in new}
        added = {file.name: file for key, file in new.items() if key not in old}
        changes = [
            _describe_content_change(file) if name in removed else f"{name} was added"
            for name, file in added.items()
        ]
        changes += [f"{name} is no longer among them" for name in sorted(removed - added.keys())]
        for key, file in old.items():
            if key not in new:
                continue
            if new[key].name != file.name:
                changes.append(f"{file.name} is now {new[key].name}")
            elif new[key].metadata_digest != file.metadata_digest:
                changes.append(f"{file.name} has another name, front, size, licence or other manifest value")
        omitted_count = len(changes) - MAX_LISTED_FILES
        return changes[:MAX_LISTED_FILES] + ([f"{omitted_count:,} more differ"] if omitted_count > 0 else [])


def build_input_index(
    files: Mapping[str, tuple[Path, ...]], input_paths: Iterable[str], metadata_digests: Mapping[str, str]
) -> InputIndex:
    """`files` holds each file and then its sidecars. `input_paths` are the paths in the settings."""
    directories = {path if path.is_dir() else path.parent for path in map(Path, input_paths)}

    def get_relative_name(path: Path) -> str:
        directory = next((parent for parent in path.parents if parent in directories), path.parent)
        return replace_invalid_utf8(path.relative_to(directory).as_posix())

    return InputIndex(
        {
            content_hash: InputFile(
                name=get_relative_name(path),
                side_file_names=[replace_invalid_utf8(sidecar.name) for sidecar in sidecars],
                metadata_digest=metadata_digests.get(content_hash),
            )
            for content_hash, (path, *sidecars) in files.items()
        }
    )


def _describe_content_change(file: InputFile) -> str:
    sidecars = format_list(file.side_file_names[:MAX_LISTED_FILES], "or")
    if len(file.side_file_names) > MAX_LISTED_FILES:
        sidecars += ", among others"
    return f"{file.name}{f' or a file that it refers to ({sidecars})' if sidecars else ''} has changed"
