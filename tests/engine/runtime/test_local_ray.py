import sys

import pytest

from engine.errors import DatagenError
from engine.runtime.workers.local_ray import start_local_ray


def test_ray_is_not_started_if_it_was_imported_without_the_loopback_settings(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", object())
    monkeypatch.delenv("RAY_AUTH_TOKEN", raising=False)
    with pytest.raises(DatagenError, match="imported before datagen"), start_local_ray(tmp_path / "log"):
        pass
