"""`datagen assets`: scan, list and fetch 3D files."""

import shlex
import sqlite3
from pathlib import Path

import click

from assets_manifest.sources import SOURCES
from engine.errors import DatagenError, UsageError
from engine.runtime.progress import show_progress
from engine.text import format_count
from pipelines.cli.shared import split_names

licenses_option = click.option(
    "--licenses",
    default="",
    callback=split_names,
    metavar="CC0,CC-BY",
    help="Include only models under these licenses.",
)


@click.group()
def assets() -> None:
    """Scan, list and fetch 3D files."""


@assets.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--manifest",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The .jsonl or .csv manifest to create or update.  [default: FOLDER/manifest.jsonl]",
)
@click.option(
    "--previews",
    type=click.IntRange(min=0),
    default=240,
    show_default=True,
    help="The maximum number of assets on the contact sheets.",
)
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    help="The maximum number of Blender processes.  [default: all cores]",
)
@click.option("--again", is_flag=True, help="Import every file, including unchanged ones.")
def scan(folder: Path, manifest: Path | None, previews: int, workers: int | None, again: bool) -> None:
    """Write a manifest and contact sheets of the 3D files in FOLDER. Manual edits are preserved."""
    from assets_manifest.manifest import MANIFEST_SUFFIXES, get_manifest_path, list_manifests
    from engine.paths import make_absolute
    from pipelines.assets.scan import scan_directory
    from pipelines.environment.render_environment import enter_render_environment

    enter_render_environment()
    manifest = manifest or get_manifest_path(folder)
    if manifest.suffix.lower() not in MANIFEST_SUFFIXES:
        raise UsageError(f"--manifest: {manifest} should end in .jsonl or .csv.")
    try:
        with show_progress(label="Importing") as progress:
            summary = scan_directory(
                make_absolute(folder), make_absolute(manifest), previews, workers, again, progress
            )
    except PermissionError as error:
        raise UsageError(
            f"{error.filename} cannot be written; choose another path with --manifest."
        ) from error
    except sqlite3.Error as error:
        raise DatagenError(f"The scan cache cannot be read ({error}); try --again.") from error
    for notice in summary.notices:
        click.echo(notice, err=True)
    click.echo(
        f"{format_count(summary.listed_count, 'asset')}: {summary.hashed_count:,} new or changed, "
        f"{summary.imported_count:,} imported, {summary.invalid_count:,} with a fault."
    )
    if summary.unnamed_count or summary.unknown_front_count:
        click.echo(
            f"{summary.unnamed_count:,} without a name and {summary.unknown_front_count:,} without a front: "
            "fill those in the manifest. Rotate pairs need a front."
        )
    click.echo(f"Manifest: {manifest}")
    if make_absolute(manifest) not in list_manifests(make_absolute(folder)):
        click.echo("Pass this manifest to --objects, --scenes or --furniture in place of the directory.")
    if summary.contact_sheets:
        preview_suffix = f" of the first {previews:,} assets" if previews < summary.listed_count else ""
        click.echo(
            f"{format_count(len(summary.contact_sheets), 'contact sheet')}{preview_suffix}: "
            f"{summary.contact_sheets[0].parent}"
        )


@assets.command("list")
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--category", help="List only assets of this category, such as sofa.")
@licenses_option
@click.option("--faulty", is_flag=True, help="List only assets in which a scan found a fault.")
def list_assets(path: Path, category: str | None, licenses: tuple[str, ...], faulty: bool) -> None:
    """List the assets of a manifest, a directory or a file, as a run reads them."""
    from assets_manifest.columns import format_cell_value
    from assets_manifest.input_files import MODELS
    from assets_manifest.licenses import create_license_filter
    from assets_manifest.listing import list_files
    from assets_manifest.resolve import load_assets

    listing = list_files(path, MODELS)
    loaded_assets = load_assets(listing)
    is_license_allowed = create_license_filter(licenses, (asset.credit.license for asset in loaded_assets))
    table = [["path", "name", "category", "front", "size (m)", "license", "faults"]]
    for entry, asset in zip(listing.entries, loaded_assets, strict=True):
        row, name = entry.row, listing.format_name(entry.file.path)
        matches_category = category is None or category.lower() == asset.category
        if (
            matches_category
            and is_license_allowed(asset.credit.license)
            and (row.get("faults") or not faulty)
        ):
            size, faults = (
                format_cell_value("size", row.get("size")),
                format_cell_value("faults", row.get("faults")),
            )
            cells = name, asset.name, asset.category, asset.front, size, asset.credit.license, faults
            table.append([cell or "-" for cell in cells])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())
    click.echo(f"{len(table) - 1:,} of {format_count(len(loaded_assets) + len(listing.unused), 'asset')}")
    for notice in (*listing.describe_unused(), *listing.notices):
        click.echo(notice)


@assets.command()
@click.argument("source", type=click.Choice(list(SOURCES), case_sensitive=False))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The output directory.  [default: assets/SOURCE]",
)
@click.option("--count", type=click.IntRange(min=1), help="Stop after this many models.  [default: all]")
@licenses_option
@click.option(
    "--from",
    "origins",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Read from a local copy: a .sh3f library or a TexVerse directory. Repeatable.",
)
def fetch(
    source: str, out: Path | None, count: int | None, licenses: tuple[str, ...], origins: tuple[Path, ...]
) -> None:
    """Download a collection of models into a directory, with a manifest.

    Run the command again to resume or to add more models.
    """
    from assets_manifest.sources.fetching import FetchRequest, fetch_source
    from engine.paths import make_absolute

    out = out or Path("assets", source)
    request = FetchRequest(
        make_absolute(out), origins, count, licenses, warn=lambda text: click.echo(text, err=True)
    )
    with show_progress(label="Fetching") as progress:
        fetched_count = fetch_source(source, request, progress)
    click.echo(
        f"{format_count(fetched_count, 'model')} in {out}. "
        f"See them with: datagen assets list {shlex.quote(str(out))}"
    )
    if count and fetched_count < count:
        raise DatagenError(f"{source} has only {fetched_count:,} of the {count:,} models requested.")
