import sqlite3
from contextlib import closing

import msgpack

from engine.models.response_cache import ResponseCache


def test_a_database_of_an_earlier_release_is_read_and_its_responses_are_kept(tmp_path):
    path = tmp_path / "answers.sqlite"
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("CREATE TABLE answers (key TEXT PRIMARY KEY, answer BLOB)")
        database.execute("INSERT INTO answers VALUES (?, ?)", ("old", msgpack.packb({"side": "left"})))
    with closing(ResponseCache(path)) as cache:
        cache.add_response("old", {"side": "right"})
        cache.add_response("new", [b"mask"])
    with closing(ResponseCache(path)) as cache:
        assert cache.create_snapshot() == {"old": {"side": "left"}, "new": [b"mask"]}


def test_a_snapshot_round_trips_in_order_and_none_is_a_cached_response():
    responses = {"z": None, "a": [[0.5, 1, 2]], "m": {}}
    cache = ResponseCache.create_from_snapshot(responses)
    assert list(cache.create_snapshot().items()) == list(responses.items())
    assert "z" in cache and "other" not in cache
