import pytest

from assets_manifest.builtin.footprint import Footprint, GroundPose

SQUARE = Footprint(GroundPose(0, 0), 2, 2, 0, 1)


@pytest.mark.parametrize(
    ("other", "overlaps"),
    [
        (Footprint(GroundPose(1.9, 0), 2, 2, 0, 1), True),
        (Footprint(GroundPose(2, 0), 2, 2, 0, 1), False),  # touching
        (Footprint(GroundPose(0, 0), 2, 2, 1, 2), False),  # stacked
        (Footprint(GroundPose(2.3, 0, 45), 2, 2, 0, 1), True),  # corner overlap
        (Footprint(GroundPose(1.8, 1.8, 45), 2, 2, 0, 1), False),  # separated only along the axes of `other`
    ],
)
def test_overlap_is_detected_symmetrically(other, overlaps):
    assert SQUARE.overlaps(other) == other.overlaps(SQUARE) == overlaps


def test_to_local_point_inverts_apply_offset():
    pose = GroundPose(1, 2, 90)
    ahead = pose.apply_offset(0.5, -3)
    assert (ahead.x, ahead.y) == pytest.approx((4, 2.5))
    assert pose.to_local_point(ahead.x, ahead.y) == pytest.approx((0.5, -3))
