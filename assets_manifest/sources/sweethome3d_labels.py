"""Names, categories and fronts for the entries of a Sweet Home 3D catalog."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from assets_manifest.columns import Row
from assets_manifest.names import infer_category, parse_manifest_name

# The catalog orients every model so that +Z is the side from which it is used or best seen. That is the
# front for these categories. A toy train or a camera is often in side view, and a table or vase has no front.
FRONTED_CATEGORIES = {
    *("sofa", "armchair", "chair", "office chair", "child chair", "garden chair", "bed", "hospital bed"),
    *("bedside table", "wardrobe", "bookcase", "dresser", "cabinet", "tv stand", "fireplace", "piano"),
    *("refrigerator", "microwave", "washing machine", "television", "computer", "toilet", "water cooler"),
    *(
        "car",
        "truck",
        "bus",
        "bicycle",
        "motorbike",
        "wheelchair",
        "person",
        "mannequin",
        "dog",
        "cat",
        "horse",
    ),
}
# Debian's five libraries. Corrections such as "Socket" to "sock" do not apply to others.
CORRECTED_LIBRARIES = ("Blend Swap CC-0#", "Blend Swap CC-BY#", "Kator Legaz#", "Reallusion#", "Scopia#")
(
    MAX_LOW_TABLE_HEIGHT_METERS,
    DINING_HEIGHT_RANGE_METERS,
    MIN_DINING_WIDTH_METERS,
    MIN_COFFEE_TABLE_LENGTH_METERS,
) = 0.55, (0.68, 0.86), 0.75, 0.7
MAX_TABLE_LAMP_HEIGHT_METERS, MIN_FLOOR_LAMP_HEIGHT_METERS, MIN_MOUNTED_ELEVATION_METERS = 0.9, 1.2, 1.2


def infer_labels(entry: dict[str, str], size: Sequence[float]) -> Row:
    """Returns the name, category and front of a catalog entry. `size` is its width, depth and height."""
    catalog_name, identifier = entry.get("name", ""), entry.get("id", "")
    correction: dict[str, str] = {}
    if identifier.startswith(CORRECTED_LIBRARIES):
        correction = _load_corrections().get(identifier) or _load_corrections().get(catalog_name, {})
    name = parse_manifest_name(
        correction.get("name") or re.sub(r"^[A-Z](?=[a-z])", lambda match: match[0].lower(), catalog_name)
    )
    category = correction.get("category") or _classify_entry(name, entry, size)
    has_front = category in FRONTED_CATEGORIES and not re.search(r"corner|lying", name or "")
    front = correction.get("front") or ("+Z" if has_front else None)
    return {"name": name, "category": category, "front": None if front == "none" else front}


def _classify_entry(name: str | None, entry: dict[str, str], size: Sequence[float]) -> str | None:
    """Refines generic catalog names such as "Table" or "Lamp" by the entry's section and size."""
    category, section = infer_category(re.sub(r" with .*", "", name or "")), entry.get("category")
    is_mounted = float(entry.get("elevation", 0)) / 100 > MIN_MOUNTED_ELEVATION_METERS
    if section == "Exterior" and category in {"sofa", "armchair", "chair", "table", "lamp"}:
        return f"garden {category}"
    if section == "Kitchen" and category == "cabinet":
        return "kitchen cabinet"
    if section == "Office" and category in {"chair", "armchair", "table"}:
        return "desk" if category == "table" else "office chair"
    if category == "table":
        return _classify_table(*size)
    if category == "lamp" and is_mounted:
        return "mounted lamp"
    if category == "lamp" and not MAX_TABLE_LAMP_HEIGHT_METERS < size[2] < MIN_FLOOR_LAMP_HEIGHT_METERS:
        return "table lamp" if size[2] <= MAX_TABLE_LAMP_HEIGHT_METERS else "floor lamp"
    return category


def _classify_table(width: float, depth: float, height: float) -> str:
    if height < MAX_LOW_TABLE_HEIGHT_METERS:
        return "coffee table" if max(width, depth) >= MIN_COFFEE_TABLE_LENGTH_METERS else "side table"
    is_dining = (
        DINING_HEIGHT_RANGE_METERS[0] <= height <= DINING_HEIGHT_RANGE_METERS[1]
        and min(width, depth) >= MIN_DINING_WIDTH_METERS
    )
    return "dining table" if is_dining else "table"


@cache
def _load_corrections() -> dict[str, dict[str, str]]:
    text = (
        files("assets_manifest.sources").joinpath("sweethome3d_corrections.txt").read_text(encoding="utf-8")
    )
    lines = ([cell.strip() for cell in line.split("|")] for line in text.splitlines() if line[:1] not in "#")
    return {key: dict(zip(("name", "category", "front"), cells, strict=False)) for key, *cells in lines}
