import numpy as np
import pytest
from scipy.ndimage import binary_dilation

from tests.support.marked_room import write_marked_room
from tests.support.passes import compute_world_normals, compute_world_points
from tests.support.runs import decode_image_cell
from tests.support.single_jobs import run_single_job


@pytest.mark.slow
def test_every_pixel_of_the_room_lies_on_a_wall_and_faces_inwards(blender, tmp_path):
    write_marked_room(blender, tmp_path / "room.blend")
    _, rows = run_single_job(
        "camera",
        scenes=str(tmp_path / "room.blend"),
        passes="depth,normal",
        size="64x48",
        limits=("detail=0",),
    )
    assert rows
    for row in rows:
        room_mask = ~binary_dilation(decode_image_cell(row["target_mask"]))
        normalized_points = (compute_world_points(row, "target")[room_mask] - (0, 0, 2)) / (4.5, 4.5, 2)
        sorted_offsets = np.sort(np.abs(normalized_points), axis=1)
        assert sorted_offsets[:, 2] == pytest.approx(1, abs=1e-3)
        expected_normals = -np.trunc(normalized_points * 1.001)
        off_corners = sorted_offsets[:, 1] < 0.99
        assert compute_world_normals(row, "target")[room_mask][off_corners] == pytest.approx(
            expected_normals[off_corners], abs=0.01
        )
