"""Writes directories in SpatialEdit-Bench's layout, and reads scores.json."""

import json

import numpy as np
from PIL import Image

META_FILE = "SpatialEdit_Bench_Meta_File.json"


def make_solid_image(level, size=(32, 16)):
    return Image.fromarray(np.full((size[1], size[0], 3), level, np.uint8))


def save_image(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def write_camera_entry(root, name, source, target, **move):
    save_image(source, root / f"camera/{name}.jpg")
    save_image(target, root / f"camera/{name}_gt.jpg")
    (root / f"camera/{name}.json").write_text(json.dumps({"metadata": {"edit_ypd": move}}))
    return _make_entry("camera", name, "Move the camera.")


def write_object_entry(root, task, name, **overrides):
    save_image(make_solid_image(90), root / f"{task}/{name}.jpg")
    prompt = {"move": "Move the mug into the red box.", "rotate": "Rotate the mug to show the rear view."}
    # The box is in pixels of the 1408 by 704 bucket of this 32 by 16 source.
    return (
        _make_entry(task, name, prompt[task])
        | {"object": "mug", "bbox_gt": "[352, 176, 1056, 528]"}
        | overrides
    )


def _make_entry(task, name, prompt):
    return {
        "type": task,
        "image_id": f"of-{name}",
        "edit_id": name,
        "image_path": f"{task}/{name}.jpg",
        "prompt": prompt,
    }


def write_benchmark(root, entries):
    (root / META_FILE).write_text(json.dumps(entries))
    return root


def read_results(output_directory):
    return json.loads((output_directory / "scores.json").read_text())


def get_score(results, task, name):
    [score] = [score for score in results["tasks"][task]["scores"] if score["name"] == name]
    return score


def get_means(row):
    return row["predictions"]["value"], row["baseline"]["value"]
