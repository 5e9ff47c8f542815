import pytest

from engine.errors import DatagenError
from pipelines.environment import system_libraries


def test_missing_libraries_are_listed_in_one_apt_command(monkeypatch):
    absent = {"libabsent.so.1": "libabsent1", "libgone.so.2": "libgone2"}
    monkeypatch.setattr(system_libraries, "DEBIAN_PACKAGES", system_libraries.DEBIAN_PACKAGES | absent)
    with pytest.raises(DatagenError, match=r"sudo apt install libabsent1 libgone2$"):
        system_libraries.require_system_libraries()
