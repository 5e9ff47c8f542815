"""Checks a shard file against its recorded checksum, since Parquet does not detect damaged image bytes."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from engine.atomic_files import compute_checksum
from engine.dataset.reading import PairFile, read_labels

# Small enough that a file is still in the page cache when the caller reads it.
LOOKAHEAD_FILE_COUNT = 4


def verify_checksum(source: PairFile) -> None:
    with source.translate_read_errors():
        if compute_checksum(source.path) != source.sha256:
            raise source.build_damage_error(
                "is damaged or was replaced: its SHA-256 differs from its shard's record"
            )


class ChecksumVerifier:
    """Hashes each file only once, however often it is read, unless it changes."""

    def __init__(self) -> None:
        self._signatures: dict[PairFile, tuple[int, int, int]] = {}

    def verify_source(self, source: PairFile) -> PairFile:
        with source.translate_read_errors():
            status = source.path.stat()
        signature = status.st_ino, status.st_size, status.st_mtime_ns
        if self._signatures.get(source) != signature:
            verify_checksum(source)
            self._signatures[source] = signature
        return source

    def verify_with_lookahead(self, sources: Iterable[PairFile]) -> Iterator[PairFile]:
        """Yields each source once it is verified, while other threads hash the next ones."""
        with ThreadPoolExecutor(LOOKAHEAD_FILE_COUNT) as threads:
            futures: deque[Future[PairFile]] = deque()
            for source in sources:
                futures.append(threads.submit(self.verify_source, source))
                if len(futures) == LOOKAHEAD_FILE_COUNT:
                    # `regenerate` may have replaced the file since it was hashed.
                    yield self.verify_source(futures.popleft().result())
            yield from (self.verify_source(future.result()) for future in futures)


def read_checked_labels(source: PairFile, columns: Sequence[str]) -> list[dict[str, Any]]:
    """Like `read_labels`, but reports undecodable text as damage. It does not read the whole file."""
    try:
        return read_labels(source, columns)
    except UnicodeDecodeError:
        raise source.build_damage_error("is damaged: it holds text that is not valid UTF-8") from None
