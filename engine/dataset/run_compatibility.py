"""Decides whether a command may write to a directory: it must be empty or contain the same run."""

from pathlib import Path
from typing import TYPE_CHECKING

from engine.dataset.input_index import MAX_LISTED_FILES, InputIndex
from engine.dataset.run_info import RunInfo
from engine.dataset.run_layout import IGNORED_FILES
from engine.errors import UsageError
from engine.text import format_list

if TYPE_CHECKING:
    from engine.dataset.run_directory import RunDirectory


class RunMismatchError(UsageError):
    """The directory holds a run whose settings or input files differ from the command's."""

    def __init__(self, root: Path, differences: list[str]) -> None:
        super().__init__(
            f"{root} holds a run with other settings: {'; '.join(differences)}. Use another --out."
        )
        self.differences = differences


def check_usable(run_directory: "RunDirectory", info: RunInfo, input_index: InputIndex | None = None) -> None:
    """Raises unless the directory is empty or has the settings and inputs of `info`. Writes nothing."""
    root = run_directory.root
    if root.exists() and not root.is_dir():
        raise UsageError(f"--out={root} is a file. Specify a directory.")
    if not root.exists() or {path.name for path in root.iterdir()} <= IGNORED_FILES:
        return
    if not run_directory.info_path.exists() and not run_directory.shard_store.list_indices():
        raise UsageError(
            f"--out={root} is not empty and contains no run.json. Specify an empty or new directory."
        )
    stored_info = run_directory.read_info()
    differences = stored_info.describe_differences(info)
    if stored_info.command == info.command and (names := stored_info.find_changed_inputs(info)):
        differences.append(_describe_changed_inputs(run_directory, names, info, input_index))
    if differences and run_directory.has_results():
        raise RunMismatchError(root, differences)


def check_same_run(run_directory: "RunDirectory", info: RunInfo) -> None:
    """Like `check_usable`, and also compares the run that it was filtered from."""
    check_usable(run_directory, info)
    if not run_directory.info_path.exists():
        return
    stored_info = run_directory.read_info()
    if stored_info.filtered_from != info.filtered_from and run_directory.has_results():
        raise RunMismatchError(run_directory.root, [_describe_other_source(stored_info, info)])


def _describe_changed_inputs(
    run_directory: "RunDirectory", names: list[str], info: RunInfo, input_index: InputIndex | None
) -> str:
    summary = f"its {format_list(names)} differ"
    if input_index is None:
        return summary
    if (stored_index := run_directory.info_store.read_input_index()) is None:
        paths = [path for name in names for path in info.config.get(name, ())][:MAX_LISTED_FILES]
        return f"{summary} from {format_list(paths) or 'none'} (it has no inputs.json to tell in which file)"
    changes = stored_index.describe_changes(input_index) or ["in their order or built-in sources"]
    return f"{summary} ({', '.join(changes)})"


def _describe_other_source(stored_info: RunInfo, requested_info: RunInfo) -> str:
    if not stored_info.filtered_from:
        return "it was not filtered"
    if not requested_info.filtered_from:
        return "it was made by `datagen filter`"
    return (
        "it was filtered from other shards than the source holds now. The source was extended or "
        "regenerated since, or is another run"
    )
