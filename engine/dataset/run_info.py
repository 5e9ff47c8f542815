"""The contents of run.json, and the comparison of settings between sessions."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, Field

from engine.core.catalog import PluginRecord
from engine.core.splits import TRAIN, assign_split
from engine.dataset.schema import FORMAT_VERSION
from engine.private_paths import conceal_model_path
from engine.seeds import derive_seed

ADJUSTABLE_SETTINGS = {"pairs", "workers", "out", "address", "hang_timeout"}


class RunInfo(BaseModel):
    format_version: int = FORMAT_VERSION
    command: str = "render"  # the command that created the jobs, also in a filtered run
    config: dict[str, Any]  # resolved; `pairs` and `workers` may change between sessions
    inputs: dict[str, str]  # a digest of the input files of each option
    versions: dict[str, str]
    models: dict[str, str] = {}  # each model check that runs, and its model
    filtered_from: str | None = None  # a digest of the source run
    shard_seeds: dict[int, int] = {}  # of the shards that were regenerated
    finished_shards: list[int] | None = None  # all shard indices, set when the command completes
    pending_shard_seeds: dict[int, int] = {}  # of the shards that `regenerate` has yet to write
    train_origins: list[str] = []  # in train whatever their hash, because an earlier release put them there
    plugins: list[PluginRecord] = Field(default=[], exclude_if=lambda plugins: not plugins)

    def get_shard_seed(self, shard: int) -> int:
        return self.shard_seeds.get(shard, derive_seed(self.config["seed"], shard))

    def get_split(self, origin: str, test_fraction: float) -> str:
        return TRAIN if origin in self.train_origins else assign_split(origin, test_fraction)

    def find_changed_inputs(self, other: "RunInfo") -> list[str]:
        """The names of the settings whose files differ."""
        return [name for name, digest in self.inputs.items() if digest != other.inputs.get(name)]

    def describe_differences(self, other: "RunInfo") -> list[str]:
        """Describes the changed settings that affect rows, by their keys in run.json."""
        if self.command != other.command:
            return [f"it was made by `datagen {self.command}`"]
        stored, requested = _flatten_table(self.config), _flatten_table(other.config)
        # A key in only one config was added by a later release, and its default changes no row.
        changed = [
            f"{key} was {json.dumps(stored[key])} and is now {json.dumps(requested[key])}"
            for key in stored
            if key in requested
            and key not in {*ADJUSTABLE_SETTINGS, *self.inputs, *self.models}
            and stored[key] != requested[key]
        ]
        return (
            changed
            + describe_plugin_changes(
                self.plugins, {plugin.sha256: plugin.file_name for plugin in other.plugins}
            )
            + [
                f"{role} was {model} and is now {other.models[role]}"
                for role, model in self.models.items()
                # Earlier releases stored a server's model path as it was given.
                if other.models.get(role, model) not in {model, conceal_model_path(model)}
            ]
        )


def describe_plugin_changes(stored: Sequence[PluginRecord], file_names: Mapping[str, str]) -> list[str]:
    """`file_names` are those of the plugins that the command was given, by SHA-256."""
    missing_names = [plugin.file_name for plugin in stored if plugin.sha256 not in file_names]
    stored_hashes = {plugin.sha256 for plugin in stored}
    added_names = [name for sha256, name in file_names.items() if sha256 not in stored_hashes]
    return [
        f"the plugin {name} has changed" if name in added_names else f"it was made with --plugin {name}"
        for name in missing_names
    ] + [f"it was made without --plugin {name}" for name in added_names if name not in missing_names]


def _flatten_table(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flatten_table(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
