from types import SimpleNamespace

import pytest


@pytest.mark.parametrize("is_driver_recent", [True, False])
def test_gpu_with_outdated_driver_is_skipped_and_reported(blender_session, monkeypatch, is_driver_recent):
    from cycles.properties import CyclesDeviceSettings

    assert "meets_driver_requirement" in CyclesDeviceSettings.__slots__
    monkeypatch.setattr(blender_session.current, "outdated_gpus", set())
    gpu = SimpleNamespace(name="NVIDIA A100", type="CUDA", meets_driver_requirement=is_driver_recent)
    cpu = SimpleNamespace(name="EPYC", type="CPU", meets_driver_requirement=True)
    assert blender_session.select_devices([gpu, cpu], "CUDA") == is_driver_recent
    assert (gpu.use, cpu.use) == (is_driver_recent, False)
    notices = blender_session.describe_outdated_gpus()
    assert ["NVIDIA A100" in notice and "580" in notice for notice in notices] == [True] * (
        not is_driver_recent
    )
