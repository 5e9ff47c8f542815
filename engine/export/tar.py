"""A tar writer that runs at about the speed of a file copy, which is faster than `tarfile`."""

import os
import sys
import tarfile

# The header of an empty, unnamed file. Only the name, size and checksum fields vary between members.
HEADER_TEMPLATE = tarfile.TarInfo("").tobuf(tarfile.USTAR_FORMAT)
NAME_FIELD, SIZE_FIELD, CHECKSUM_FIELD = slice(0, 100), slice(124, 135), slice(148, 154)
BASE_CHECKSUM = int(HEADER_TEMPLATE[CHECKSUM_FIELD], 8) - sum(HEADER_TEMPLATE[SIZE_FIELD])
PADDING = memoryview(bytes(tarfile.BLOCKSIZE))
MAX_BUFFERS_PER_WRITE = 192  # IOV_MAX is 1,024


class TarWriter:
    """References member buffers until `flush`, which writes them with `writev`, without copying."""

    def __init__(self, path: str) -> None:
        self.byte_count = 0
        self._file = open(path, "xb", buffering=0)  # noqa: PTH123, SIM115
        self._buffers: list[bytes | memoryview] = []

    def add_member(self, name: str, content: bytes | memoryview) -> None:
        header, path, size = bytearray(HEADER_TEMPLATE), name.encode(), b"%011o" % len(content)
        assert len(path) < NAME_FIELD.stop
        header[: len(path)] = path
        header[SIZE_FIELD] = size
        header[CHECKSUM_FIELD] = b"%06o" % (BASE_CHECKSUM + sum(path) + sum(size))
        padding = PADDING[: -len(content) % tarfile.BLOCKSIZE]
        self._buffers += bytes(header), content, padding
        self.byte_count += len(header) + len(content) + len(padding)
        if len(self._buffers) >= MAX_BUFFERS_PER_WRITE:
            self.flush()

    def flush(self) -> None:
        buffers, self._buffers = self._buffers, []
        start_offset = self._file.tell()
        while buffers:
            # A write may be partial, for example when the disk is full.
            written_byte_count = os.writev(self._file.fileno(), buffers)
            while buffers and written_byte_count >= len(buffers[0]):
                written_byte_count -= len(buffers.pop(0))
            if written_byte_count:
                buffers[0] = buffers[0][written_byte_count:]
        if sys.platform == "linux":
            # Starts writeback now, so that it overlaps with decoding the next row groups.
            os.posix_fadvise(self._file.fileno(), start_offset, 0, os.POSIX_FADV_DONTNEED)

    def close(self) -> None:
        if self._file.closed:
            return
        with self._file:
            self._buffers += PADDING, PADDING
            self.flush()
