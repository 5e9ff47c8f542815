import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def read_prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)


def list_anchors(page):
    """Returns the anchors that GitHub derives from the headings."""
    headings = re.findall(r"^#+ (.+)", read_prose(page), flags=re.M)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def is_link_valid(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in list_anchors(target))


def test_reference_pages_are_current():
    generator = runpy.run_path(str(ROOT / "docs" / "generate_reference.py"))
    stored = {path: path.read_text(encoding="utf-8") for path in (ROOT / "docs" / "reference").glob("*.md")}
    assert stored == generator["generate_pages"](), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_and_anchors_resolve(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", read_prose(page))
    assert [link for link in links if not is_link_valid(page, link)] == []
