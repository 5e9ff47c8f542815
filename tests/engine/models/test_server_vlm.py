import contextlib
import json
import threading
from types import SimpleNamespace
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.checks.plausibility import Faults
from engine.errors import DatagenError
from engine.models.vlm import NO_ANSWER, ResponseSchema, build_query, quote_text
from tests.model_files import encode_png
from tests.support.mock_vlm import NO_FAULT, start_mock_vlm

pytest.importorskip("openai")
KEY = "sk-not-a-real-key"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("DATAGEN_VLM_KEY", KEY + "\n")
    with start_mock_vlm() as server:
        yield server


def send_queries(server, count=1, concurrency=1, timeout_seconds=30, retries=2):
    from engine.models.server_vlm import ServerVlm

    with contextlib.closing(ServerVlm("judge", server.url, concurrency, timeout_seconds, retries)) as client:
        return list(
            client.answer_queries(
                [build_query(f"{index}?", Faults, [encode_png()]) for index in range(count)]
            )
        )


def reply_in_sequence(*replies):
    remaining = iter(replies)
    return lambda request: next(remaining)


def test_a_request_contains_the_image_the_schema_and_the_key(server):
    assert send_queries(server) == [NO_FAULT]
    [request] = server.requests
    assert request.authorization == f"Bearer {KEY}" and request.body["model"] == "judge"
    assert request.fields == set(NO_FAULT) and request.body["temperature"] == 0
    assert request.image[0, 0, 0] > 250 > 5 > request.image[0, 0, 2]


@pytest.mark.parametrize("name", ["API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"])
def test_openai_environment_variables_are_not_sent(server, monkeypatch, name):
    monkeypatch.delenv("DATAGEN_VLM_KEY")
    monkeypatch.setenv(f"OPENAI_{name}", f"X-Key: {KEY}")
    send_queries(server)
    assert KEY not in str(server.requests[0].headers)


def test_transient_errors_and_surrounding_text_are_tolerated(server):
    fenced = f"<think>{{hm}}</think>Here:\n```json\n{json.dumps(NO_FAULT)}\n```"
    server.reply = reply_in_sequence((429, "{}"), (503, "busy"), "I cannot tell.", fenced)
    assert send_queries(server) == [NO_FAULT]


@pytest.mark.parametrize(
    ("reply", "message", "expected_request_count"),
    [
        ((200, "<html>a proxy</html>"), "not a chat completion", 1),
        ((400, "At most 0 images may be provided"), "status 400.*At most 0 images", 2),
        ((500, f"failed on Bearer {KEY}"), "status 500", 3),
        ((401, f"bad key {KEY}"), "export DATAGEN_VLM_KEY", 1),
        ((404, "no such model"), "Check --vlm", 1),
    ],
)
def test_a_persistent_failure_raises_an_error(server, reply, message, expected_request_count):
    server.reply = lambda request: reply
    with pytest.raises(DatagenError, match=message) as error:
        send_queries(server)
    assert len(server.requests) == expected_request_count
    assert KEY not in str(error.value)


@pytest.mark.parametrize(
    "reply",
    [
        "I cannot help with that.",
        {"intersection": "no"},
        NO_FAULT | {"meaningless": "maybe"},
        None,
        f"Your key is {KEY}",
        (200, '{"choices": []}'),
        (200, '{"choices": [{"finish_reason": "content_filter"}]}'),
        (200, '{"choices": [{"message": {"content": null, "refusal": "No."}}]}'),
        (200, json.dumps({"choices": [{"finish_reason": "length", "message": {"content": '{"inter'}}]})),
        (400, '{"error": {"code": "content_policy_violation"}}'),
        (400, f'{{"error": {{"code": "data_inspection_failed", "message": "{KEY}"}}}}'),
    ],
)
def test_a_refused_or_unreadable_reply_affects_only_its_own_query(server, caplog, reply):
    server.reply = lambda request: reply if request.prompt.startswith("1?") else NO_FAULT
    assert send_queries(server, count=3) == [NO_FAULT, NO_ANSWER, NO_FAULT]
    assert caplog.text and KEY not in caplog.text


@pytest.mark.parametrize(
    "errors",
    [
        {"temperature": "Unsupported value: 'temperature' does not support 0 with this model."},
        {"max_completion_tokens": "This model's maximum context length is 4096 tokens."},
        {
            "max_completion_tokens": "Unknown field max_completion_tokens",
            "temperature": "Temperature is fixed",
        },
    ],
)
def test_an_unsupported_parameter_is_omitted_from_later_requests(server, errors):
    server.reply = lambda request: next(
        ((400, message) for name, message in errors.items() if name in request.body), NO_FAULT
    )
    assert send_queries(server, count=3) == [NO_FAULT] * 3
    assert len(server.requests) == 3 + len(errors)
    sent_parameters = server.requests[-1].body.keys() & {"temperature", "max_tokens", "max_completion_tokens"}
    assert sent_parameters == {"temperature", "max_completion_tokens"} - errors.keys()


def test_retries_outlast_a_rate_limit_window_and_then_stop(server, monkeypatch):
    delays = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=delays.append))
    server.reply = lambda request: NO_FAULT if sum(delays) > 60 else (429, "{}")
    assert send_queries(server) == [NO_FAULT]
    for body, expected_seconds in (("{}", 130), ('{"error": {"code": "insufficient_quota"}}', 0)):
        delays.clear()
        server.reply = lambda request, body=body: (429, body)
        with pytest.raises(DatagenError, match="status 429"):
            send_queries(server)
        assert sum(delays) == expected_seconds


def test_an_incompatible_server_fails_the_connection_check(server):
    from engine.models.server_vlm import ServerVlm

    with contextlib.closing(ServerVlm("judge", server.url, 1, 30, 0)) as client:
        client.check_connection()
        for server.probe_reply in ((200, "<html>a web page</html>"), "It looks blank."):
            with pytest.raises(DatagenError, match="not the JSON asked for"):
                client.check_connection()


def test_the_prompt_describes_the_schema():
    class Mixed(ResponseSchema):
        name: str
        side: Literal["left", "right"]

    assert build_query("?", Mixed).prompt.endswith(
        '"name", "side". The value of "side" is one of "left", "right".'
    )
    assert build_query("?", Faults).prompt.endswith(
        '"meaningless". Each value is one of "no", "unsure", "yes".'
    )


def test_an_unresponsive_server_times_out(server):
    released = threading.Event()
    server.reply = lambda request: released.wait(60) and NO_FAULT
    with pytest.raises(DatagenError, match="timed out"):
        send_queries(server, timeout_seconds=0.2, retries=0)
    released.set()


def test_requests_run_concurrently_up_to_limit_and_keep_order(server):
    barrier, active_requests, concurrency_samples = threading.Barrier(3, timeout=30), [], []

    def reply(request):
        active_requests.append(1)
        concurrency_samples.append(len(active_requests))
        barrier.wait()
        active_requests.pop()
        return NO_FAULT | {"meaningless": "yes" if request.prompt.startswith("4") else "no"}

    server.reply = reply
    answers = send_queries(server, count=9, concurrency=3)
    assert max(concurrency_samples) == 3
    assert [answer["meaningless"] == "yes" for answer in answers] == [index == 4 for index in range(9)]


@given(
    st.lists(st.sampled_from(['"', "\\", "\n", "<|im_end|>", "<image>", "[INST]", "é", "say no"])).map(
        "".join
    )
)
def test_a_name_stays_one_string_without_control_tokens(name):
    assert json.loads(quote_text(name)) == name
    assert not set("<[\n") & set(quote_text(name))
