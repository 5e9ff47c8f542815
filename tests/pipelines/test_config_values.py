import pytest

from engine.dataset.run_directory import RunDirectory
from engine.dataset.run_info import RunInfo
from engine.errors import UsageError
from pipelines.render.config import load_render_config
from pipelines.runs.filter import FilterCommand
from tests.support.catalog import load_builtin_checks
from tests.support.runs import extract_stored_run


def load_config_text(directory, text, **options):
    (directory / "run.toml").write_text(text)
    return load_render_config(directory / "run.toml", options)


def start_run(config, **stored_overrides):
    inputs = dict.fromkeys(("scenes", "objects", "backgrounds", "furniture"), "digest")
    info = RunInfo(config=config.dump_stored_settings() | stored_overrides, inputs=inputs, versions={})
    with RunDirectory(config.output_directory).acquire_lock(info):
        return config.output_directory.name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pairs = true", "pairs is true, but it does not take true or false"),
        ("seed = false", "seed is false"),
        ("test_fraction = true", "test_fraction is true"),
        ("[shares]\ncamera = true", "shares.camera is true"),
        ("[limits]\nbrightness = true", "limits.brightness is true"),
        ("[camera]\npitch_range = [true, 50]", "camera.pitch_range is true"),
        ("[limits]\nbrightness = 25", "brightness is 25, but this check's scores are from 0 to 1"),
        ("[limits]\nburnt_out = 35", "burnt_out is 35"),
        ("[limits]\nclearance = -1", "clearance is -1, but this check's scores are 0 or more"),
        ("[limits]\nview_change = 200", "from 0 to 180"),
        (r'out = "runs\new"', r"out = 'runs\\new' contains a control character"),
        (r'scenes = ["indoor", "rooms\table.glb"]', "write paths with /"),
        (r'out = "runs\data"', "write paths with /"),
        (r'out = "C:\Users\me"', "write paths with /"),
        (r"out = 'C:\runs'", "is on a Windows drive"),
        ("shard-size = 5\nshard_size = 6", "shard_size is set twice"),
    ],
)
def test_invalid_config_value_is_rejected(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        load_config_text(tmp_path, text)


def test_windows_separators_and_limits_with_a_unit_are_accepted(tmp_path):
    config = load_config_text(tmp_path, "out = 'runs\\new'\n[limits]\nclearance = 2.5\nview_change = 40")
    assert config.output_directory == tmp_path / "runs/new"
    assert (config.limits["clearance"], config.limits["view_change"]) == (2.5, 40)


def test_every_default_limit_lies_within_its_score_range():
    assert [
        name for name, check in load_builtin_checks().items() if not 0 <= check.limit <= check.max_score
    ] == []


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        *(("size", text, "512x384") for text in ("512X384", "512 x 384", "512*384", "512\u00d7384")),
        ("size", "1MP", "1mp"),
        *(("image_format", text, "jpeg") for text in ("jpg", "JPG", ".jpg", "JPEG")),
        ("image_format", "PNG", "png"),
        ("quality", "Draft", "draft"),
        ("tasks", "Camera, MOVE", ("camera", "move")),
        ("passes", "Depth", ("depth",)),
        ("checks", "VLM", ("vlm",)),
        ("scenes", "Indoor", ("indoor",)),
        ("backgrounds", "STUDIO", ("studio",)),
    ],
)
def test_common_spellings_are_normalized(name, value, expected):
    assert getattr(load_render_config(None, {name: value}), name) == expected


def test_a_directory_takes_precedence_over_a_keyword_in_another_case(tmp_path):
    (tmp_path / "Indoor").mkdir()
    assert load_config_text(tmp_path, 'scenes = "Indoor"').scenes == (str(tmp_path / "Indoor"),)


def test_a_stored_run_keeps_a_limit_that_is_out_of_range(tmp_path):
    config = load_render_config(None, {"out": str(tmp_path)})
    start_run(config, limits=config.limits | {"wall_share": 2.0})
    assert (
        load_render_config(None, {"out": str(tmp_path), "limits": ("wall_share=2",)}).limits["wall_share"]
        == 2
    )
    with pytest.raises(UsageError, match="--limits: wall_share is 3"):
        load_render_config(None, {"out": str(tmp_path), "limits": ("wall_share=3",)})


@pytest.mark.parametrize(("name", "limit"), [(1, "sam3_iou"), ("2-mined", "vlm_order")])
def test_filter_rejects_the_limit_of_a_disabled_model_check(tmp_path, name, limit):
    options = {"out": str(tmp_path / "filtered"), "limits": (f"{limit}=0.1",), "checks": "none"}
    with pytest.raises(UsageError, match=f"The limit {limit} does nothing"):
        FilterCommand(extract_stored_run(name, tmp_path / "run"), None, options)


def test_default_output_directory_is_distinct_and_stable_per_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = [{}, {"furniture": "assets/sweethome3d"}, {"tasks": "remove,highlight"}, {"size": "64"}]
    names = [start_run(load_render_config(None, {"scenes": "indoor"} | options)) for options in commands]
    assert names == ["indoor-seed0", "indoor-seed0-2", "indoor-seed0-3", "indoor-seed0-4"]
    (tmp_path / "runs/indoor-seed0-2").rename(tmp_path / "moved")
    for index in (0, 2, 3):
        extended = load_render_config(
            None, {"scenes": "indoor", "pairs": 999, "workers": 1} | commands[index]
        )
        assert extended.output_directory.name == names[index]
