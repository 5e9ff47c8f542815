"""Normalizes license names to SPDX identifiers, and implements the `--licenses` filter."""

import difflib
import re
from collections.abc import Callable, Iterable, Sequence

from assets_manifest.asset import Asset
from engine.credits import UNKNOWN_LICENSE
from engine.errors import UsageError

CC0 = "CC0-1.0"
AND_OPERATOR = " AND "
CC_FAMILIES = ("CC0", "CC-BY", "CC-BY-SA", "CC-BY-ND", "CC-BY-NC", "CC-BY-NC-SA", "CC-BY-NC-ND")
OTHER_LICENSES = ("MIT", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "Unlicense", "LAL-1.3", "ODC-By-1.0")
CC_VERSIONS = ("1.0", "2.0", "2.5", "3.0", "4.0")
KNOWN_LICENSES = (
    *CC_FAMILIES,
    CC0,
    *(f"{family}-{version}" for family in CC_FAMILIES[1:] for version in CC_VERSIONS),
    *OTHER_LICENSES,
)

# These match lowercase text in which all punctuation except "." is replaced by a space.
CC0_PATTERN = re.compile(r"\bcc ?(0|zero)\b|creative commons zero|\bpublic ?domain\b")
CC_BY_PATTERN = re.compile(
    r"\bcc ?by(?![a-z])|\b(cc|creative commons) attribution|creativecommons.org licenses by"
)
RESTRICTIONS = {
    "NC": re.compile(r"\bnc(?![a-z])|non ?commercial"),
    "SA": re.compile(r"\bsa(?![a-z])|share ?alike"),
    "ND": re.compile(r"\bnd(?![a-z])|no ?deriv"),
}
VERSION = re.compile(r"(?<![\d.])(?:[1-4]\.0|2\.5)(?!\d)")
OTHER_TERMS = re.compile(
    r"\b(not|no longer|except|only|all rights|editorial|personal|proprietary|no ?ai|eula|[al]?gpl|standard)\b"
)
OTHER_LICENSE_MENTION = re.compile(
    r"\b(licen[sc]ed? under|licen[sc]ed as|subject to) (?!(the |an? )?(cc|creative|http))"
)
# Matches text that consists only of words from a Creative Commons license name or URL.
CC_NAME_ONLY = re.compile(
    r"(?:[ .\d]|cc|by|nc|nd|sa|zero|creative|commons|attribution|non|commercial|share|alike|no|deriv"
    r"|ative|s|works|public|domain|dedication|licen[sc]es?|international|unported|generic|universal|v"
    r"|https?|www|org|legalcode|deed(\.[a-z]{2})?)+"
)


def find_license(notice: str) -> str:
    """Returns the Creative Commons license that `notice` grants, or unknown if it also has other terms."""
    text = _normalize_text(notice)
    if OTHER_TERMS.search(text) or OTHER_LICENSE_MENTION.search(text):
        return UNKNOWN_LICENSE
    if grant := CC_BY_PATTERN.search(text):
        restrictions = [name for name, pattern in RESTRICTIONS.items() if pattern.search(text)]
        return "-".join(["CC-BY", *restrictions, *VERSION.findall(text, grant.start())[:1]])
    if CC0_PATTERN.search(text) and not any(pattern.search(text) for pattern in RESTRICTIONS.values()):
        return CC0
    return UNKNOWN_LICENSE


def normalize_license(name: str) -> str:
    """Returns the canonical spelling of a license name. An unrecognized name is unchanged."""
    name = " ".join(name.split())
    if len(parts := re.split(AND_OPERATOR, name, flags=re.IGNORECASE)) > 1:
        return AND_OPERATOR.join(map(normalize_license, parts))
    if not name or name.lower() == UNKNOWN_LICENSE:
        return UNKNOWN_LICENSE
    if (
        CC_NAME_ONLY.fullmatch(_normalize_text(name))
        and (detected_license := find_license(name)) != UNKNOWN_LICENSE
    ):
        return detected_license
    return next((known for known in OTHER_LICENSES if _get_lookup_key(known) == _get_lookup_key(name)), name)


def parse_license_field(field: str) -> str:
    """Parses a model file's license field, which may also contain a copyright line or a URL."""
    detected_license = find_license(field)
    return normalize_license(field) if detected_license == UNKNOWN_LICENSE else detected_license


def create_license_filter(
    allowed: Sequence[str], custom_licenses: Iterable[str] = ()
) -> Callable[[str], bool]:
    """Returns a predicate on normalized licenses. A name without a version matches all its versions."""
    known = {
        _get_lookup_key(name): name for name in (*custom_licenses, *KNOWN_LICENSES) if name != UNKNOWN_LICENSE
    }
    allowed_licenses = set()
    for name in allowed:
        if _get_lookup_key(name) not in known:
            closest = difflib.get_close_matches(name.upper(), known.values(), n=1)
            suggestion = f"did you mean {closest[0]}? " if closest else ""
            raise UsageError(
                f"--licenses: {name!r} is not a licence; {suggestion}"
                f"Use {', '.join(CC_FAMILIES)} or an SPDX name."
            )
        allowed_licenses.add(known[_get_lookup_key(name)])

    def is_allowed(license: str) -> bool:
        return all(
            allowed_licenses & {part, re.sub(r"-\d\.\d$", "", part)} for part in license.split(AND_OPERATOR)
        )

    return is_allowed if allowed else lambda license: True


def filter_by_license(assets: Iterable[Asset], allowed: Sequence[str]) -> list[Asset]:
    """Returns the assets whose license is in `allowed`, or all assets if `allowed` is empty."""
    assets = list(assets)
    is_allowed = create_license_filter(allowed, (asset.credit.license for asset in assets))
    return [asset for asset in assets if is_allowed(asset.credit.license)]


def _normalize_text(text: str) -> str:
    return re.sub(r"[^a-z0-9.]+", " ", text.lower())


def _get_lookup_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())
