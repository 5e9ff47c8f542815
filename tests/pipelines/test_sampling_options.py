import pytest

from engine.dataset.run_info import RunInfo
from engine.errors import UsageError
from engine.models.sampling import SamplingSettings
from pipelines.render.config import load_render_config

OPTIONS = {"objects": ("builtin",), "backgrounds": ("diffusers:org/model",)}


def test_sampling_options_reach_the_settings_and_need_a_model():
    config = load_render_config(None, OPTIONS | {"background_steps": 2, "background_guidance": 0})
    assert config.sampling == SamplingSettings(2, 0.0)
    with pytest.raises(UsageError, match="--background-steps: it needs --backgrounds diffusers:MODEL"):
        load_render_config(None, {"objects": ("builtin",), "background_steps": 2})


def test_a_run_stored_without_sampling_options_resumes():
    config = load_render_config(None, OPTIONS).dump_stored_settings()
    older_config = {key: value for key, value in config.items() if not key.startswith("background_")}
    current, older = (RunInfo(config=each, inputs={}, versions={}) for each in (config, older_config))
    assert older_config != config and older.describe_differences(current) == []
