"""Writes the report: one HTML file that opens from disk and needs no network."""

import base64
import hashlib
from pathlib import Path

from filelock import FileLock

from engine.atomic_files import write_atomically
from engine.core.catalog import Catalog
from engine.dataset.run_directory import RunDirectory
from engine.report.contents import build_report_data
from engine.report.templates import create_template_environment

TEMPLATE_DIRECTORY = Path(__file__).parent
SCRIPT_NAMES = (
    "elements",
    "cards",
    "pairs",
    "overview",
    "rejects",
    "thresholds",
    "assets",
    "coverage",
    "app",
)


def write_report(run_directory: RunDirectory, catalog: Catalog) -> None:
    info = run_directory.read_info()
    run_directory.report_path.parent.mkdir(exist_ok=True)
    # The lock serializes writers, so an older report never overwrites a newer one.
    with FileLock(run_directory.report_path.with_name(".lock")):
        contents, image_urls = build_report_data(run_directory, info, catalog.merge(info.plugins))
        script = "\n".join(
            (TEMPLATE_DIRECTORY / "scripts" / f"{name}.js").read_text(encoding="utf-8")
            for name in SCRIPT_NAMES
        )
        environment = create_template_environment(TEMPLATE_DIRECTORY)
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        page = environment.get_template("page.html.jinja").render(
            name=run_directory.root.name,
            contents=contents,
            image_urls=image_urls,
            script=script,
            script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
        write_atomically(run_directory.report_path, page.encode(errors="replace"))
