"""Random weights detect nothing, so hooks inject a detection into the output and capture the input."""

import io
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from engine.checks.asset_labels import Front, Name
from engine.checks.plausibility import Faults
from engine.errors import DatagenError
from engine.imaging.masks import compute_bounding_box
from engine.models.query import Query
from engine.models.vlm import NO_ANSWER, build_query, quote_text
from tests.model_files import encode_png

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")
pytest.importorskip("torchvision")
from tests.support import random_models  # noqa: E402

pytestmark = pytest.mark.slow

WIDE_RED = encode_png(size=(160, 80))


@pytest.fixture(scope="module")
def sam3_directory(tmp_path_factory):
    return random_models.save_sam3(tmp_path_factory.mktemp("sam3"))


def test_sam3_receives_rgb_and_returns_masks_of_the_image_size(sam3_directory):
    from engine.models.segmenters import Sam3

    sam3, captured_inputs = Sam3(sam3_directory), {}

    def inject_detection(module, arguments, inputs, outputs):
        captured_inputs.update(inputs)
        outputs.presence_logits.fill_(9)
        outputs.pred_logits.fill_(-9)[0, 1] = 9
        side = outputs.pred_masks.shape[-1]
        outputs.pred_masks.fill_(-9)[0, 1, : side // 4, side // 2 :] = 9

    sam3._model.register_forward_hook(inject_detection, with_kwargs=True)
    [mask], empty_masks = sam3.answer_queries(
        [Query((WIDE_RED,), "chair"), Query((encode_png(size=(50, 70)),), "very " * 40)]
    )
    mask = np.asarray(Image.open(io.BytesIO(mask)))
    assert mask.shape == (80, 160) and compute_bounding_box(mask) == (80, 0, 160, 20) and empty_masks == []
    assert captured_inputs["pixel_values"].mean(dim=(0, 2, 3)).tolist() == pytest.approx(
        [1, -1, -1], abs=0.01
    )
    assert captured_inputs["input_ids"].shape == (2, 32)


def test_mismatched_checkpoint_raises_instead_of_initializing_randomly(tmp_path):
    from safetensors.torch import save_file

    from engine.models.segmenters import Sam3

    save_file({"other": torch.zeros(1)}, f"{random_models.save_sam3(tmp_path)}/model.safetensors")
    with pytest.raises(DatagenError, match="weights are missing"):
        Sam3(str(tmp_path))


def test_gated_weights_name_the_login_command(monkeypatch):
    import httpx2
    import transformers.utils.hub
    from huggingface_hub.errors import GatedRepoError

    from engine.models.segmenters import Sam3

    def raise_gated_error(*arguments, **options):
        raise GatedRepoError("gated", response=httpx2.Response(401, request=httpx2.Request("GET", "/")))

    monkeypatch.setattr(transformers.utils.hub, "hf_hub_download", raise_gated_error)
    with pytest.raises(DatagenError, match="hf auth login"):
        Sam3("facebook/sam3")


def test_a_random_qwen3_vl_matches_every_schema_in_a_mixed_batch(tmp_path):
    pytest.importorskip("llguidance")
    from engine.models.local_vlm import LocalVlm

    queries = [
        build_query(f"Is {quote_text('<|image_pad|>')} sound?", Faults, [WIDE_RED]),
        build_query("Which?", Front, [WIDE_RED, encode_png(size=(64, 64))]),
        build_query("No picture here.", Name),
    ]
    vlm = LocalVlm(random_models.save_qwen3_vl(tmp_path))
    answers = vlm.answer_queries(queries)
    assert [set(answer) for answer in answers] == [
        set(query.response_schema.model_fields) for query in queries
    ]
    assert vlm.answer_queries(queries[:1]) == answers[:1]


def test_a_truncated_local_reply_is_no_answer(tmp_path, monkeypatch):
    pytest.importorskip("llguidance")
    from engine.models import local_vlm

    monkeypatch.setattr(local_vlm, "MAX_TOKENS", 2)
    vlm = local_vlm.LocalVlm(random_models.save_qwen3_vl(tmp_path))
    assert vlm.answer_queries([build_query("Which?", Front, [WIDE_RED])]) == [NO_ANSWER]


def test_untrained_coco_classes_are_excluded():
    from engine.models.transformers_detector import get_trained_classes

    assert get_trained_classes({62: "Chair", 69: "desk", 90: "toothbrush"}) == {"chair", "toothbrush"}
    assert get_trained_classes({62: "chair", 69: "desk"}) == {"chair", "desk"}


@pytest.fixture
def ultralytics_detector(monkeypatch, tmp_path):
    from engine.models.ultralytics_detector import ENVIRONMENT_OVERRIDES, UltralyticsDetector

    for name, value in {
        **ENVIRONMENT_OVERRIDES,
        "XDG_CACHE_HOME": tmp_path,
        "YOLO_CONFIG_DIR": tmp_path,
    }.items():
        monkeypatch.setenv(name, str(value))
    pytest.importorskip("ultralytics")
    return UltralyticsDetector


def inject_box(detector, label):
    """Injects one detection in the lower right. Returns a list that collects the network's inputs."""
    detector.detect_objects([Image.new("RGB", (64, 64))])
    inputs = []

    def inject_detection(module, arguments, outputs):
        inputs.append(arguments[0])
        height, width = arguments[0].shape[2:]
        detections = outputs
        while not torch.is_tensor(detections):
            detections = detections[0]
        detections.zero_()
        if detector._model.task == "segment":  # a detection with an empty mask is dropped
            outputs[0][1].fill_(1)
            (detections if detector._model.predictor.model.end2end else detections.mT)[:, 0, -1] = 9
        if detector._model.predictor.model.end2end:
            detections[:, 0, :6] = torch.tensor([width / 2, height / 4, width, height, 0.9, label])
        else:
            detections[:, :4, 0] = torch.tensor([width * 3 / 4, height * 5 / 8, width / 2, height * 3 / 4])
            detections[:, 4 + label, 0] = 0.9

    detector._model.predictor.model.register_forward_hook(inject_detection)
    return inputs


def test_yolo_receives_rgb_and_returns_corners_in_image_pixels(ultralytics_detector, tmp_path):
    yolo = ultralytics_detector(random_models.save_ultralytics("yolo26n.yaml", tmp_path / "yolo.pt"))
    inputs = inject_box(yolo, label=1)
    assert yolo._model.predictor.model.end2end
    sofa, chair, lamp = yolo.answer_queries(
        [Query((WIDE_RED,), name) for name in ("red sofa", "chair", "lamp")]
    )
    assert sofa == [pytest.approx([0.9, 80, 20, 160, 80])]
    assert chair == [] and lamp is None and len(inputs) == 2
    assert inputs[0].mean(dim=(0, 2, 3)).tolist() == pytest.approx([1, 0, 0], abs=0.01)


def test_a_yolo_without_an_end_to_end_head_still_detects(ultralytics_detector, tmp_path):
    yolo = ultralytics_detector(random_models.save_ultralytics("yolo11n.yaml", tmp_path / "yolo.pt"))
    inject_box(yolo, label=1)
    assert yolo.answer_queries([Query((WIDE_RED,), "sofa")]) == [[pytest.approx([0.9, 80, 20, 160, 80])]]


def test_yoloe_is_prompted_with_any_name(ultralytics_detector, tmp_path, monkeypatch):
    path = random_models.save_ultralytics("yoloe-26n-seg.yaml", tmp_path / "yoloe.pt")
    monkeypatch.setitem(sys.modules, "clip", None)
    with pytest.raises(DatagenError, match="pip install git"):
        ultralytics_detector(path)

    prompts = []
    encoder = SimpleNamespace(
        tokenize=lambda texts: prompts.extend(texts) or torch.zeros(len(texts), 77),
        encode_text=lambda tokens: torch.rand(len(tokens), 512),
    )
    text_model = SimpleNamespace(build_text_model=lambda *arguments, **options: encoder)
    monkeypatch.setitem(sys.modules, "ultralytics.nn.text_model", text_model)
    yoloe = ultralytics_detector(path)
    answers = yoloe.answer_queries([Query((WIDE_RED,), name) for name in ("sundial", "TV stand")])
    assert prompts[-2:] == ["sundial", "TV stand"] and None not in answers
    inject_box(yoloe, label=0)
    [[detection]] = yoloe.detect_objects([Image.open(io.BytesIO(WIDE_RED))])
    assert detection.label == "TV stand" and detection.box == pytest.approx([80, 20, 160, 80])


def test_unknown_yolo_file_is_not_downloaded(ultralytics_detector):
    with pytest.raises(DatagenError, match="neither a file nor"):
        ultralytics_detector("mine.pt")
    assert not sys.modules["ultralytics.utils"].ONLINE
