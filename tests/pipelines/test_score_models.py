"""Scores whose models run in Ray actors: FE with real weights, and VE with a VGGT stub."""

import os

import pytest
from PIL import Image

from tests.support.scoring import (
    get_means,
    get_score,
    make_solid_image,
    read_results,
    save_image,
    write_benchmark,
    write_camera_entry,
)

pytestmark = pytest.mark.slow

pytest.importorskip("torch")

# The stub has the real package's names and shapes. An image's brightness is its camera's x translation.
VGGT_STUB_FILES = {
    "../einops.py": "",
    "models/vggt.py": """
import torch

class VGGT(torch.nn.Module):
    @classmethod
    def from_pretrained(cls, name):
        return cls()

    def forward(self, images):
        return {"pose_enc": images.mean(dim=(1, 2, 3))[None, :, None].repeat(1, 1, 9)}
""",
    "utils/load_fn.py": """
import numpy as np
import torch
from PIL import Image

def load_and_preprocess_images(paths):
    return torch.tensor(np.stack([Image.open(path) for path in paths]) / 255).permute(0, 3, 1, 2)
""",
    "utils/pose_enc.py": """
import torch

def pose_encoding_to_extri_intri(encoding, size):
    extrinsics = torch.eye(4)[:3].repeat(*encoding.shape[:2], 1, 1)
    extrinsics[..., 0, 3] = encoding[..., 0]
    return extrinsics, None
""",
}


def test_ve_uses_vggt_when_installed(datagen, tmp_path):
    for name, source in VGGT_STUB_FILES.items():
        (tmp_path / "site/vggt" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site/vggt" / name).write_text(source)
    benchmark = tmp_path / "bench"
    write_benchmark(
        benchmark,
        [write_camera_entry(benchmark, "a", make_solid_image(0), make_solid_image(200), distance=-1)],
    )
    save_image(make_solid_image(150), tmp_path / "predictions/a.png")
    python_path = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")]))
    process = datagen(
        "score",
        "bench",
        "--predictions",
        "predictions",
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": python_path},
    )
    score = get_score(read_results(tmp_path / "predictions-scores"), "camera", "VE (VGGT)")
    assert get_means(score["overall"]) == pytest.approx((0.125, 0.5), abs=1e-3)
    assert (
        score["estimator"] == "facebook/VGGT-1B" and "VE (geometry) needs the true cameras" in process.stdout
    )


def test_fe_with_real_detector_ranks_zoom_above_baseline(datagen, shared_data, tmp_path):
    pytest.importorskip("transformers")
    pytest.importorskip("timm")
    source = Image.open(shared_data / "backgrounds/living_room.jpg").convert("RGB").resize((480, 480))
    target, benchmark = source.resize((480, 480), box=(60, 60, 420, 420)), tmp_path / "bench"
    write_benchmark(benchmark, [write_camera_entry(benchmark, "a", source, target, distance=-1)])
    save_image(target, tmp_path / "predictions/a.png")
    options = "--yolo", "facebook/detr-resnet-50", "--vggt", "none", "--formula", "code"
    datagen("score", "bench", "--predictions", "predictions", *options, cwd=tmp_path)
    results = read_results(tmp_path / "predictions-scores")
    prediction_error, baseline_error = get_means(
        get_score(results, "camera", "FE: angle in degrees")["overall"]
    )
    assert prediction_error < 2 and baseline_error > 5
    prediction_error, baseline_error = get_means(get_score(results, "camera", "FE")["overall"])
    assert prediction_error < baseline_error
