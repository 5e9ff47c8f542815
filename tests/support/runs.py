"""Reads a run with pyarrow and Pillow only, independently of the product's code."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from PIL import Image


def read_rows(run, task="*"):
    files = sorted(run.glob(f"data/{task}/*.parquet"), key=lambda path: path.stem.split("-")[::-1])
    return [row for path in files for row in pq.read_table(path).to_pylist()]


def read_rejects(run):
    return [row for path in sorted(run.glob("rejects/*.parquet")) for row in pq.read_table(path).to_pylist()]


def decode_image_cell(image):
    return np.asarray(Image.open(io.BytesIO(image["bytes"])))


def project_to_pixels(camera, points):
    """Returns pixel coordinates and depths, by the pinhole camera model."""
    camera_points = np.c_[points, np.ones(len(points))] @ np.reshape(camera["world_to_camera"], (4, 4)).T
    image = camera_points[:, :3] @ np.reshape(camera["intrinsics"], (3, 3)).T
    return image[:, :2] / image[:, 2:], camera_points[:, 2]


def compute_camera_position(camera):
    return np.linalg.inv(np.reshape(camera["world_to_camera"], (4, 4)))[:3, 3]


def snapshot_directory(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def extract_stored_run(name, directory):
    """Extracts a small run that a released version wrote into `directory`."""
    archive = Path(__file__).parents[1] / "stored_runs" / f"format-{name}.tar.xz"
    shutil.unpack_archive(archive, directory, filter="data")
    return directory


def read_shard_files(run, shard_index):
    """Returns the contents of a shard's record, pair, reject and view files, by path."""
    name = re.compile(rf"[/-]{shard_index:05d}[.-]")
    return {
        path: content for path, content in snapshot_directory(run).items() if name.search(path.as_posix())
    }
