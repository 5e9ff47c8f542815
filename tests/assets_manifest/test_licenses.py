from pathlib import Path

import pytest

from assets_manifest.asset import Asset
from assets_manifest.licenses import filter_by_license, find_license, normalize_license
from engine.credits import Credit
from engine.errors import UsageError

LICENSES = (
    *("CC0-1.0", "CC-BY-3.0", "CC-BY-4.0", "CC-BY", "CC-BY-NC-4.0", "CC-BY-ND-4.0", "CC-BY-SA-4.0"),
    *("unknown", "In-house", "CC0-1.0 AND CC-BY-NC-4.0"),
)


def list_allowed_licenses(*allowed):
    assets = [Asset(Path("a.glb"), "", credit=Credit(license)) for license in LICENSES]
    return [asset.credit.license for asset in filter_by_license(assets, allowed)]


@pytest.mark.parametrize(
    ("raw_name", "expected"),
    [
        ("cc0", "CC0-1.0"),
        ("Public Domain", "CC0-1.0"),
        ("CC BY 4.0", "CC-BY-4.0"),
        ("CC Attribution-NonCommercial-NoDerivs", "CC-BY-NC-ND"),
        ("https://creativecommons.org/licenses/by-nc-sa/3.0/", "CC-BY-NC-SA-3.0"),
        ("apache 2.0", "Apache-2.0"),
        ("CC0; CC-BY 4.0", "CC-BY-4.0"),
        ("Free Standard", "Free Standard"),
        (" ", "unknown"),
        ("CC-BY-4.0 (http://creativecommons.org/licenses/by/4.0/)", "CC-BY-4.0"),
        ("Creative Commons Attribution-NoDerivatives 4.0 International", "CC-BY-ND-4.0"),
        ("GPL-3.0 and cc by 4.0", "GPL-3.0 AND CC-BY-4.0"),
        ("CC0 for members of the studio", "CC0 for members of the studio"),
    ],
)
def test_license_name_is_normalized(raw_name, expected):
    assert normalize_license(raw_name) == expected


@pytest.mark.parametrize(
    "notice",
    [
        *("(c) Acme", "Not public domain", "Made by ACC by hand", "CC0, non-commercial"),
        "Personal use only, CC0 textures",
        "(c) 2021 Acme. All rights reserved. Based on a public domain statue",
        "Model CC0, logo licensed under the Acme Source License",
        "GPL-3.0 and CC-BY-4.0",
    ],
)
def test_notice_without_unconditional_grant_is_unknown(notice):
    assert find_license(notice) == "unknown"


def test_restriction_applies_at_any_position_in_notice():
    assert find_license("Non-commercial use. By Acme, licensed under CC BY 4.0") == "CC-BY-NC-4.0"


def test_cc_by_filter_excludes_restricted_and_unknown_licenses():
    assert list_allowed_licenses("CC0", "cc-by") == ["CC0-1.0", "CC-BY-3.0", "CC-BY-4.0", "CC-BY"]


def test_versioned_or_custom_license_matches_only_itself():
    assert list_allowed_licenses("CC-BY-4.0", "in-house") == ["CC-BY-4.0", "In-house"]


def test_empty_filter_allows_all_licenses():
    assert list_allowed_licenses() == list(LICENSES)


@pytest.mark.parametrize("misspelled", ["CCO", "CC-BY-NX", "unknown"])
def test_misspelled_license_is_rejected(misspelled):
    with pytest.raises(UsageError, match=misspelled):
        list_allowed_licenses("CC0", misspelled)
