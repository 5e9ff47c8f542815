"""The registry of families by name. Add new family modules to FAMILY_MODULES."""

from importlib import import_module

from assets_manifest.builtin.model import Family

FAMILY_MODULES = (
    "families.seating",
    "families.tables",
    "families.storage",
    "families.beds",
    "families.kitchen_units",
    "families.lamps",
    "families.plants",
    "families.hangings",
    "families.fixtures",
    "families.electronics",
    "families.appliances",
    "families.tableware",
    "families.ornaments",
    "families.pastimes",
    "families.vehicles",
    "families.wheeled",
    "families.street_furniture",
    "families.garden_furniture",
    "families.garden_ornaments",
)

FAMILIES: dict[str, Family] = {
    member.name: member
    for module in FAMILY_MODULES
    for member in vars(import_module(f"assets_manifest.builtin.{module}")).values()
    if isinstance(member, Family)
}
