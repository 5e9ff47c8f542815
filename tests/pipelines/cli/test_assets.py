import json

from click.testing import CliRunner

from engine.errors import DatagenError, UsageError
from pipelines.cli.assets import assets
from tests.model_files import write_gltf


def invoke_assets(*arguments):
    return CliRunner().invoke(assets, list(map(str, arguments)))


def test_list_prints_and_filters_a_manifest(tmp_path):
    (tmp_path / "manifest.csv").write_text(
        "path,name,front,license,faults\n"
        "a.glb,couch,Z,CC0,\nb.glb,sofa,,CC-BY-NC,\nc.glb,bed,,CC0,empty_file: x\n"
    )

    def list_rows(*options):
        return [line.split() for line in invoke_assets("list", tmp_path, *options).output.splitlines()[1:]]

    assert list_rows("--category", "sofa", "--licenses", "CC0, CC-BY") == [
        ["a.glb", "couch", "sofa", "+Z", "-", "CC0-1.0", "-"],
        ["1", "of", "3", "assets"],
    ]
    assert [line[0] for line in list_rows("--faulty")] == ["c.glb", "1"]


def test_scan_reports_faults_and_output_paths(tmp_path):
    (tmp_path / "a.glb").touch()
    output = invoke_assets("scan", tmp_path).output
    assert "1 asset: 1 new or changed, 0 imported, 1 with a fault." in output
    assert str(tmp_path / "manifest.jsonl") in output and "1 contact sheet" in output
    assert isinstance(
        invoke_assets("scan", tmp_path, "--manifest", tmp_path / "a.xlsx").exception, UsageError
    )


def test_corrupt_scan_cache_error_suggests_again_which_repairs_it(tmp_path):
    (tmp_path / "a.glb").touch()
    invoke_assets("scan", tmp_path)
    (tmp_path / "manifest-scan/findings.sqlite").write_text("damaged" * 99)
    assert "--again" in str(invoke_assets("scan", tmp_path).exception)
    assert invoke_assets("scan", tmp_path, "--again").exit_code == 0


def test_fetch_fails_when_the_source_has_too_few_models(tmp_path):
    model_path = "glbs/glbs_1k/000-000/aa_1024.glb"
    write_gltf(tmp_path / model_path)
    (tmp_path / "metadata.json").write_text(json.dumps({"aa": {"glb_paths": [model_path]}}))
    result = invoke_assets("fetch", "texverse", "--from", tmp_path, "--out", tmp_path / "out", "--count", 2)
    assert "1 model in" in result.output
    assert isinstance(result.exception, DatagenError) and "only 1 of the 2" in str(result.exception)


def test_list_reports_a_file_missing_from_the_manifest(tmp_path):
    for name in "abcd":
        write_gltf(tmp_path / f"{name}.glb")
    (tmp_path / "manifest.csv").write_text("path\na.glb\nb.glb\nc.glb\n")
    output = invoke_assets("list", tmp_path).output
    assert "3 of 4 assets" in output and "d.glb: not listed in manifest.csv" in output
