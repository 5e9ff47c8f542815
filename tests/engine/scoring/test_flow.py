import numpy as np
import pytest
from PIL import Image

from engine.errors import DatagenError, UsageError
from engine.scoring.metrics.flow import optical_flow, resolve_flow_estimator
from engine.scoring.metrics.motion import motion_reward
from tests.support.scorer_helpers import make_shifted_square


def test_flow_is_xy_in_working_resolution_pixels():
    flow = optical_flow(make_shifted_square(0), make_shifted_square(10, -5), "opencv")
    assert flow.shape == (384, 512, 2)
    assert np.median(flow[140:240, 200:310], axis=(0, 1)) == pytest.approx((20, -10), abs=0.5)
    assert np.abs(flow[:40]).mean() < 0.1


def test_reward_is_independent_of_image_size_and_mode():
    true_flow = optical_flow(make_shifted_square(0), make_shifted_square(14), "opencv")
    edit = Image.fromarray(make_shifted_square(14)).resize((640, 400)).convert("RGBA")
    assert motion_reward(optical_flow(make_shifted_square(0), edit, "opencv"), true_flow) == 1
    assert (
        motion_reward(optical_flow(make_shifted_square(0), make_shifted_square(-14), "opencv"), true_flow) < 1
    )


@pytest.mark.parametrize(
    ("size", "shape"), [((1, 1), (512, 512)), ((3000, 2), (1, 512)), ((9, 70), (512, 66))]
)
def test_flow_supports_extreme_aspect_ratios(size, shape):
    image = Image.fromarray(make_shifted_square(0)).resize(size)
    flow = optical_flow(image, image, "opencv")
    assert flow.shape == (*shape, 2) and np.abs(flow).max() < 0.01


def test_float_array_is_rejected():
    with pytest.raises(ValueError, match=r"uint8, not \(3, 8, 8\) float64"):
        optical_flow(make_shifted_square(0), np.zeros((3, 8, 8)), "opencv")


@pytest.mark.parametrize("name", ["opencb", "", "nowhere/gmflow.pth", "~nobody-at-all/x.pth", "x" * 300])
def test_unknown_estimator_error_lists_the_choices(name):
    with pytest.raises(UsageError, match="opencv, raft or a UniMatch checkpoint"):
        resolve_flow_estimator(name)


def test_checkpoint_without_unimatch_gives_install_hint(tmp_path):
    (tmp_path / "gmflow.pth").write_bytes(b"weights")
    with pytest.raises(DatagenError, match="PYTHONPATH"):
        resolve_flow_estimator(str(tmp_path / "gmflow.pth"))


@pytest.mark.slow
def test_raft_loads_weights_from_torch_cache(tmp_path, monkeypatch):
    """The weights are random, so only the shape of the flow can be tested."""
    models = pytest.importorskip("torchvision.models.optical_flow")
    import torch

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    weights_path = tmp_path / "hub/checkpoints" / models.Raft_Large_Weights.C_T_SKHT_V2.url.rpartition("/")[2]
    weights_path.parent.mkdir(parents=True)
    torch.manual_seed(0)
    torch.save(models.raft_large().state_dict(), weights_path)
    strips = [Image.fromarray(make_shifted_square(x)[70:100]) for x in (0, 5)]
    flow = resolve_flow_estimator("raft").load_model().estimate_flow(*strips)
    assert flow.shape == (60, 512, 2) and np.isfinite(flow).all() and flow.any()
