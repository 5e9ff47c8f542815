"""Reads the license and attribution of a glTF document from `asset` and from XMP packets."""

from collections.abc import Iterator

from assets_manifest.formats.gltf_document import Json
from assets_manifest.licenses import KNOWN_LICENSES, find_license, parse_license_field
from engine.credits import UNKNOWN_LICENSE, Credit

XMP_EXTENSIONS = ("KHR_xmp_json_ld", "KHR_xmp")
# XMP properties, without the namespace prefix, which each packet chooses.
LICENSE_PROPERTIES = ("license", "spdxLicense")
RIGHTS_PROPERTIES = ("rights", "UsageTerms", "WebStatement")
CREATOR_PROPERTIES = ("creator", "attributionName", "Owner")


def read_credit(document: Json) -> Credit:
    """Reads every XMP packet, since the terms of a mesh or an image apply to the whole model."""
    asset_info = document["asset"]
    extras = asset_info["extras"] if isinstance(asset_info.get("extras"), dict) else {}
    notice = str(asset_info.get("copyright") or "").strip()
    attribution = notice or ", ".join(
        str(extras[key]) for key in ("title", "author", "source") if extras.get(key)
    )
    creators = [name for name in _read_xmp(document, CREATOR_PROPERTIES) if name not in attribution]
    fields = [str(extras["license"])] if extras.get("license") else []
    license = parse_license_field(fields[0]) if fields else find_license(notice)
    xmp_fields, rights = _read_xmp(document, LICENSE_PROPERTIES), _read_xmp(document, RIGHTS_PROPERTIES)
    if xmp_fields or rights:
        license = _combine_licenses([*fields, *xmp_fields], [notice, *rights])
    return Credit(license, ", ".join(filter(None, (attribution, *creators))))


def _combine_licenses(fields: list[str], notices: list[str]) -> str:
    """`fields` are license names and `notices` are free text. The result has all their restrictions."""
    text = " ; ".join((*fields, *notices))
    names = {parse_license_field(field) for field in fields}
    names |= {parse_license_field(notice) for notice in notices}.intersection(KNOWN_LICENSES)
    other_licenses = sorted(name for name in names if find_license(name) == UNKNOWN_LICENSE)
    creative_commons = (
        [] if (detected_license := find_license(text)) == UNKNOWN_LICENSE else [detected_license]
    )
    return " AND ".join((*creative_commons, *other_licenses)) or UNKNOWN_LICENSE


def _read_xmp(document: Json, names: tuple[str, ...]) -> list[str]:
    texts = (
        text
        for extension in XMP_EXTENSIONS
        for packet in document.get("extensions", {}).get(extension, {}).get("packets", [])
        for key, value in packet.items()
        if key.rpartition(":")[2] in names
        for text in _iter_texts(value)
    )
    return list(dict.fromkeys(filter(None, texts)))


def _iter_texts(value: object) -> Iterator[str]:
    """Yields the strings of a JSON-LD value, which may be a list, a set or language alternatives."""
    if isinstance(value, str):
        yield value.strip()
    elif isinstance(value, list):
        for item in value:
            yield from _iter_texts(item)
    elif isinstance(value, dict):
        yield from _iter_texts([item for key, item in value.items() if key not in {"@type", "@language"}])
