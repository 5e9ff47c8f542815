import pytest

from engine.credits import Credit
from tests.model_files import load_single_asset, write_gltf


def create_alternatives(text):
    return {"@type": "rdf:Alt", "rdf:_1": {"@language": "en-us", "@value": text}}


@pytest.mark.parametrize("suffix", [".gltf", ".glb"])
@pytest.mark.parametrize(
    ("notice", "packets", "expected"),
    [
        (
            "",
            [{"dc:creator": {"@list": ["Ann", "Bo"]}, "dc:rights": create_alternatives("CC BY-NC 4.0")}],
            Credit("CC-BY-NC-4.0", "Ann, Bo"),
        ),
        (
            "2024 Ann",
            [{"dc:creator": "Ann", "xmpRights:WebStatement": "https://creativecommons.org/licenses/by/4.0/"}],
            Credit("CC-BY-4.0", "2024 Ann"),
        ),
        ("CC0", [{"dc:rights": "CC0"}, {"xmpRights:UsageTerms": "CC-BY-NC"}], Credit("CC-BY-NC", "CC0")),
        ("CC0", [{"dc:rights": create_alternatives("Personal use only")}], Credit("unknown", "CC0")),
        ("", [{"model3d:spdxLicense": "MIT"}], Credit("MIT", "")),
        ("", [{"dc:rights": "Copyright Ann"}], Credit("unknown", "")),
    ],
)
def test_credit_is_read_from_xmp_packets(tmp_path, suffix, notice, packets, expected):
    path = write_gltf(
        tmp_path / f"a{suffix}",
        asset={"version": "2.0", "copyright": notice},
        extensions={"KHR_xmp_json_ld": {"packets": packets}},
    )
    assert load_single_asset(path).credit == expected


def test_credit_is_read_from_xmp_sample(shared_data):
    assert load_single_asset(shared_data.parent / "field/gltf/xmp_license.gltf").credit == Credit(
        "CC-BY-NC-4.0", "Ann"
    )
