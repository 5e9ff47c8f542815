"""The input files and built-in sources of a config, resolved and hashed once before any job is planned."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from assets_manifest.asset import Asset
from assets_manifest.backgrounds import DIFFUSERS, load_backgrounds
from assets_manifest.builtin.indoor.stock import SUBSTITUTE_CATEGORIES
from assets_manifest.input_files import BACKGROUNDS, MODELS
from assets_manifest.licenses import create_license_filter, filter_by_license
from assets_manifest.listing import FileListing, list_files
from assets_manifest.object_metadata import list_movable_families
from assets_manifest.origins import BuiltinScene, SceneSource, get_origin_id
from assets_manifest.resolve import check_file, load_assets
from engine.errors import AssetError, UsageError
from engine.models.background_generator import require_diffusers
from engine.seeds import create_rng, derive_seed
from engine.text import format_list
from pipelines.render.config import PATH_OPTIONS, RenderConfig

# The value of one occurrence of an option: a built-in name, or the assets of a path.
InputGroup = tuple[str | Asset, ...]
ListingCallback = Callable[[str, FileListing], None]  # takes the option's name

FURNITURE_CATEGORIES = {category for categories in SUBSTITUTE_CATEGORIES.values() for category in categories}


@dataclass(frozen=True)
class Inputs:
    scenes: tuple[InputGroup, ...]
    objects: tuple[InputGroup, ...]
    backgrounds: tuple[InputGroup, ...]
    furniture: tuple[InputGroup, ...]

    @classmethod
    def create_from_config(
        cls, config: RenderConfig, on_listing: ListingCallback = lambda option, listing: None
    ) -> "Inputs":
        """`on_listing` receives the listing of each path, which names the files that are not used."""
        inputs = cls(*(_resolve_option(option, config, on_listing) for option in cls.__annotations__))
        if config.background_model:
            require_diffusers()
        asset_licenses = {
            asset.credit.license for groups in vars(inputs).values() for asset in list_group_assets(groups)
        }
        create_license_filter(
            config.licenses, asset_licenses
        )  # rejects a misspelled license even with no asset
        return inputs

    def compute_digests(self) -> dict[str, str]:
        """Returns a hash, by option, of everything that affects the rows. File paths are excluded."""

        def strip_paths(entry: str | Asset) -> str | Asset:
            return entry if isinstance(entry, str) else replace(entry, path=Path(), side_files=())

        return {
            option: hashlib.sha256(
                repr([list(map(strip_paths, group)) for group in groups]).encode()
            ).hexdigest()
            for option, groups in vars(self).items()
        }

    def get_files_by_hash(self) -> dict[str, tuple[Path, ...]]:
        """Returns each asset's file followed by its sidecar files, by content hash."""
        assets = (asset for groups in vars(self).values() for asset in list_group_assets(groups))
        return {asset.content_hash: (asset.path, *asset.side_files) for asset in assets}

    def get_metadata_digests(self) -> dict[str, str]:
        """Returns a hash of each asset's fields other than its paths, by content hash."""
        return {
            asset.content_hash: f"{derive_seed(repr(replace(asset, path=Path(), side_files=()))):016x}"
            for groups in vars(self).values()
            for asset in list_group_assets(groups)
        }

    def get_scene_source(self, entry: str | Asset, seed: int) -> SceneSource:
        return (
            entry
            if isinstance(entry, Asset)
            else BuiltinScene(entry, seed, tuple(list_group_assets(self.furniture)))
        )


def list_group_assets(groups: Sequence[InputGroup]) -> list[Asset]:
    return [entry for group in groups for entry in group if isinstance(entry, Asset)]


def collect_origins(groups: Sequence[InputGroup]) -> frozenset[str] | None:
    """Returns None if `groups` includes a built-in source, whose origins are unbounded."""
    assets = list_group_assets(groups)
    return frozenset(map(get_origin_id, assets)) if len(assets) == sum(map(len, groups)) else None


def select_round_robin(groups: Sequence[InputGroup], seed: int, ordinal: int) -> str | Asset:
    """Cycles through the groups, and through each group's entries, reshuffling for every cycle."""

    def select_index(count: int, draw_index: int, *scope: int) -> int:
        return int(
            create_rng(seed, "turns", draw_index // count, *scope).permutation(count)[draw_index % count]
        )

    group_index = select_index(len(groups), ordinal)
    return groups[group_index][select_index(len(groups[group_index]), ordinal // len(groups), group_index)]


def _resolve_option(option: str, config: RenderConfig, on_listing: ListingCallback) -> tuple[InputGroup, ...]:
    builtin_keywords = PATH_OPTIONS[option]
    groups: list[InputGroup] = []
    for name in getattr(config, option):
        if name in builtin_keywords or name.startswith(DIFFUSERS):
            groups.append(tuple(list_movable_families()) if option == "objects" else (name,))
            continue
        path = Path(name)
        if not path.exists():
            choices = format_list([*builtin_keywords, "a file", "a directory", "a manifest"], "or")
            raise UsageError(f"--{option}: {path} does not exist. Give {choices}.")
        try:
            listing = list_files(path, BACKGROUNDS if option == "backgrounds" else MODELS)
        except UsageError as error:
            raise UsageError(f"--{option}: {error}") from None
        loaded_assets = load_backgrounds(listing) if option == "backgrounds" else load_assets(listing)
        assets = filter_by_license(loaded_assets, config.licenses)
        allowed_assets = set(assets)
        for entry, asset in zip(listing.entries, loaded_assets, strict=True):
            if asset not in allowed_assets:
                listing.report_unused(entry.file.path, f"--licenses excludes {asset.credit.license}")
            elif option == "furniture" and (cause := _explain_unusable_furniture(asset)):
                listing.report_unused(entry.file.path, cause)
        if option == "objects":
            assets = [replace(asset, front=asset.front or config.front) for asset in assets]
        if not assets:
            raise listing.make_error(
                f"--{option}: nothing in {path} is licensed {format_list(config.licenses, 'or')}."
            )
        if (
            option != "backgrounds"
            and len(loaded_assets) == 1
            and path.is_file()
            and MODELS.supports_file(path)
        ):
            try:
                check_file(assets[0])
            except AssetError as error:
                raise UsageError(f"--{option}: {path} cannot be used: {error}") from None
        on_listing(option, listing)
        groups.append(tuple(assets))
    return tuple(groups)


def _explain_unusable_furniture(asset: Asset) -> str | None:
    if asset.category not in FURNITURE_CATEGORIES:
        return "no built-in piece of furniture has its category"
    return None if asset.size else "furniture needs a size in a manifest"
