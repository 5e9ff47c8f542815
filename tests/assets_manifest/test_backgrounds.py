import struct
import zlib

import pytest

from assets_manifest.backgrounds import resolve_backgrounds
from engine.credits import Credit
from engine.errors import UsageError
from tests.model_files import encode_png


def test_manifest_sets_photo_credit(tmp_path):
    (tmp_path / "yard.png").write_bytes(encode_png(size=(64, 64)))
    (tmp_path / "manifest.csv").write_text("path,license,attribution\nyard.png,CC-BY-4.0,the yard's owner\n")
    for input_path in (tmp_path, tmp_path / "manifest.csv", tmp_path / "yard.png"):
        assert [asset.credit for asset in resolve_backgrounds(input_path)] == [
            Credit("CC-BY-4.0", "the yard's owner")
        ]


def test_oversized_photo_is_rejected(tmp_path):
    content = bytearray(encode_png())
    content[16:24] = struct.pack(">II", 30_000, 30_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "yard.png").write_bytes(content)
    with pytest.raises(UsageError, match=r"yard\.png is too large: the limit is [\d,]+ pixels"):
        resolve_backgrounds(tmp_path)
