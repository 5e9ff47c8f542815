"""Opens a shard's files while another process may be replacing them, and encodes row addresses."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from engine.dataset.run_directory import RunDirectory
from engine.dataset.shards import ShardRecord

ROW_BITS, FILE_BITS = 32, 4


class UnreadableShardError(Exception):
    """The shard's files are not those that its record lists: they were replaced, or are damaged."""


@contextmanager
def open_shard_files(run_directory: RunDirectory, shard: ShardRecord) -> Iterator[list[pq.ParquetFile]]:
    """Yields files in the order of `shard.files`. An open file stays readable if its path is replaced."""
    try:
        with ExitStack() as stack:
            files = [
                stack.enter_context(pq.ParquetFile(run_directory.root / file.path)) for file in shard.files
            ]
            # A writer deletes the record before renaming files, so an equal record implies the same files.
            if run_directory.shard_store.find_record(shard.index) != shard:
                raise UnreadableShardError
            if [file.metadata.num_rows for file in files] != [file.rows for file in shard.files]:
                raise UnreadableShardError
            yield files
    except (OSError, pa.ArrowInvalid) as error:
        raise UnreadableShardError from error


def encode_row_address(shard_index: int, file_index: int, row_index: int = 0) -> int:
    """A file's rows have consecutive addresses."""
    return (shard_index << FILE_BITS | file_index) << ROW_BITS | row_index


def decode_row_address(address: int) -> tuple[int, int, int]:
    """Returns (shard index, file index, row index)."""
    file_address, row_index = divmod(address, 1 << ROW_BITS)
    return *divmod(file_address, 1 << FILE_BITS), row_index
