"""End-to-end runs with real weights from Hugging Face, and with a real OpenAI-compatible server."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.runs import read_rejects, read_rows

pytestmark = pytest.mark.slow

for module in ("transformers", "torchvision", "llguidance", "timm", "num2words"):
    pytest.importorskip(module)
DETR, SAM2 = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
SMOLVLM = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
# The VLM is too inaccurate to assert on its check results.
PERMISSIVE_VLM_LIMITS = [f"--limits=vlm_{fault}=1" for fault in ("intersection", "viewpoint", "composition")]


def list_scores(rows, check):
    return [
        (result["score"], result["model"])
        for row in rows
        for result in row["checks"]
        if result["check"] == check
    ]


@pytest.fixture(scope="module")
def run(datagen, shared_data, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("real") / "run"
    command = ["render", "--objects", shared_data / "objects/sh3d_oak_chair.glb", "--front", "+Z"]
    command += ["--tasks", "rotate", "--backgrounds", "studio", "--size", "160x128", "--quality", "draft"]
    datagen(
        *command, "--pairs", 3, "--workers", 1, "--checks", "yolo", "--yolo", DETR, "--out", output_directory
    )
    return output_directory


@pytest.fixture(scope="module")
def two_view_limit(run):
    """A limit that passes only the two largest views, because the models are slow."""
    from engine.dataset.run_directory import RunDirectory

    run_directory = RunDirectory(run)
    views = [
        view
        for ref in next(run_directory.iter_shards()).list_job_refs()
        for view in run_directory.job_store.require_job(ref).views
    ]
    fractions = [result.score for view in views for result in view.verdicts if result.check == "object_share"]
    return f"--limits=object_share={sorted(fractions)[-2]}"


def test_detr_detects_the_chair(run):
    confidences = list_scores(read_rows(run), "yolo_confidence")
    assert len(confidences) == 6 and all(score > 0.5 and model == DETR for score, model in confidences)


def test_sam2_and_a_local_vlm_evaluate_the_views(datagen, run, two_view_limit, tmp_path):
    models = ["--checks", "sam2,vlm", "--sam2", SAM2, "--vlm", SMOLVLM]
    datagen("filter", run, *models, two_view_limit, *PERMISSIVE_VLM_LIMITS, "--out", tmp_path)
    rows = read_rows(tmp_path)
    assert rows and all(score > 0.6 for score, _ in list_scores(rows, "sam2_iou"))
    assert {model for _, model in list_scores(rows, "vlm_composition")} == {SMOLVLM}
    assert not list_scores(rows, "yolo_confidence")


@pytest.fixture
def server(tmp_path):
    """`transformers serve` with the small VLM and no image splitting. Yields the options to use it."""
    for module in ("fastapi", "uvicorn", "openai"):
        pytest.importorskip(module)
    from huggingface_hub import snapshot_download

    model = tmp_path / "smolvlm"
    model.mkdir()
    for file in Path(snapshot_download(SMOLVLM, ignore_patterns=["onnx/*"])).iterdir():
        (model / file.name).symlink_to(file)
    settings = model / "preprocessor_config.json"
    preprocessor_config = json.loads(settings.read_text()) | {"do_image_splitting": False}
    settings.unlink()
    settings.write_text(json.dumps(preprocessor_config))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", model, "--host", "127.0.0.1"]
    with subprocess.Popen([*command, "--port", str(port), "--dtype", "float32"]) as process:
        try:
            while not is_listening(port):
                assert process.poll() is None
                time.sleep(0.2)
            yield ["--checks", "vlm", "--vlm", model, "--vlm-url", f"http://127.0.0.1:{port}/v1"]
        finally:
            process.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_real_vlm_server_evaluates_the_views(datagen, run, two_view_limit, server, tmp_path):
    datagen("filter", run, *server, two_view_limit, *PERMISSIVE_VLM_LIMITS, "--out", tmp_path / "new")
    assert len(list_scores(read_rows(tmp_path / "new"), "vlm_intersection")) >= 2
    assert not [reject for reject in read_rejects(tmp_path / "new") if reject["stage"] == "model"]
