"""`datagen score` on a directory in MotionEdit's layout, with a mock VLM server."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.support.mock_vlm import start_mock_vlm
from tests.support.scorer_helpers import decode_request_images, make_shifted_square

MOVES = {"1": (12, 0), "2": (0, -12), "3": (-10, 8), "4": (8, 8)}


def reply_by_change(request):
    source, *edits = decode_request_images(request)
    changes = [np.abs(edit - source).mean() for edit in edits]
    if request.fields == {"better"}:
        return {"better": "image 2" if changes[0] > changes[1] else "image 3"}
    return dict.fromkeys(request.fields, 5) | {"fidelity": 5 if changes[0] > 2 else 0}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The predictions are exact except for one missing file, and the opponent's equal the source."""
    root = tmp_path_factory.mktemp("motion")
    for directory in ("bench", "predictions", "opponent"):
        (root / directory).mkdir()
    Image.fromarray(make_shifted_square(0)).save(root / "bench/source.png")
    with (root / "bench/test_metadata.jsonl").open("w") as lines:
        for name, move in MOVES.items():
            Image.fromarray(make_shifted_square(*move)).save(root / f"bench/{name}.png")
            Image.fromarray(make_shifted_square(*move)).resize((512, 384)).save(
                root / f"predictions/{name}.jpg", quality=95
            )
            Image.fromarray(make_shifted_square(0)).save(root / f"opponent/{name}.png")
            row = {"id": name, "prompt": "Slide the square.", "image": ["source.png", f"{name}.png"]}
            print(json.dumps(row), file=lines)
    (root / "predictions/4.jpg").unlink()
    return root


@pytest.mark.slow
def test_one_command_computes_all_motionedit_scores(datagen, root):
    with start_mock_vlm() as server:
        server.reply = reply_by_change
        options = ["--flow", "opencv", "--against", "opponent", "--vlm", "judge", "--vlm-url", server.url]
        output = datagen("score", "bench", "--predictions", "predictions", *options, cwd=root).stdout
    assert "OpenCV DIS" in output and "4: missing" in output
    results = json.loads((root / "predictions-scores/scores.json").read_text())
    means = {
        score["name"]: [score["overall"][side]["value"] for side in ("predictions", "baseline")]
        for score in results["tasks"]["motion"]["scores"]
        if score["name"] != "Orders agree"
    }
    assert means["MAS"] == [pytest.approx(73, abs=2), 0]
    assert means["Motion reward"] == pytest.approx([0.75, 0.8])
    assert means["Fidelity"] == [3.75, 0] and means["Preservation"] == [3.75, 5]
    assert means["Win rate"] == [75, 50]
