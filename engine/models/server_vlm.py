"""A VLM behind an OpenAI-compatible server. It needs no torch, so it runs in the driver."""

import base64
import json
import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any, Literal
from unittest.mock import patch

import numpy as np
import openai
import tenacity

from engine.errors import RESUME_HINT, DatagenError, UsageError
from engine.imaging.encoding import encode_image
from engine.imaging.sizes import Size
from engine.models.query import Query
from engine.models.vlm import MAX_TOKENS, NO_ANSWER, ResponseSchema, build_query, retry_until_parsed

log = logging.getLogger(__name__)

# Not OPENAI_API_KEY, which would then be sent to any server in --vlm-url.
KEY_VARIABLE = "DATAGEN_VLM_KEY"
THINKING_TOKENS = 3584  # some servers count reasoning tokens toward the completion limit
# Parameters that some models or context lengths reject, and the keyword for each in a server's error.
OPTIONAL_PARAMETERS = {"temperature": "temperature", "max_completion_tokens": "token"}
# Seconds to wait each time the client's own retries end in status 429. They span two one-minute windows.
RATE_LIMIT_DELAYS = (10, 20, 40, 60)
INVALID_REQUEST_STATUSES = (400, 413, 422)
CONTENT_FILTER_PATTERN = re.compile(r"content.?(filter|policy)", re.IGNORECASE)
PROBE_PROMPT = "Is this picture blank?"


class _InvalidRequestError(DatagenError):
    """The server rejected the request's parameters or content."""

    def __init__(self, message: str, response_body: str) -> None:
        super().__init__(message)
        self.response_body = response_body


class _ProbeResponse(ResponseSchema):
    blank: Literal["yes", "no"]


class ServerVlm:
    def __init__(self, name: str, url: str, concurrency: int, timeout_seconds: float, retries: int) -> None:
        self._name, self._url = name, url
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"{KEY_VARIABLE} contains non-ASCII or control characters. Set it again.")
        # The client would otherwise send the OPENAI_* account settings and headers to this server.
        filtered_environment = {
            name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")
        }
        with patch.dict(os.environ, filtered_environment, clear=True):
            # The client retries with backoff, and honors Retry-After.
            self._client = openai.OpenAI(
                base_url=url, api_key=self._key or "none", timeout=timeout_seconds, max_retries=retries
            )
            self._probe_client = self._client.with_options(max_retries=min(retries, 2))
        self._rate_limit_delays = RATE_LIMIT_DELAYS if retries else ()
        self._unsupported_parameters: set[str] = set()
        # Unlike an executor's, these threads do not delay Ctrl-C until their requests complete.
        self._threads = ThreadPool(concurrency)

    def check_connection(self) -> None:
        """Raises unless the server returns a schema-conforming response to an image query."""
        probe = build_query(PROBE_PROMPT, _ProbeResponse, [_encode_blank_image((64, 64))])
        try:
            if (
                retry_until_parsed(probe, partial(self._request_reply, self._probe_client, probe))
                == NO_ANSWER
            ):
                raise DatagenError(
                    "its reply was not the JSON asked for. "
                    "Use a stronger model, or a server that enforces JSON schemas"
                )
        except DatagenError as error:
            raise self._create_error(error) from None

    def answer_queries(self, queries: Sequence[Query]) -> Iterator[dict[str, Any]]:
        return self._threads.imap(self._answer_query, queries)

    def close(self) -> None:
        self._threads.terminate()

    def _answer_query(self, query: Query) -> dict[str, Any]:
        try:
            return self._request_answer(query)
        except DatagenError as error:
            raise DatagenError(f"{self._create_error(error)} {RESUME_HINT}") from None

    def _create_error(self, cause: DatagenError) -> DatagenError:
        return DatagenError(f"{self._name} at {self._url} gave no answer: {str(cause).rstrip('.')}.")

    def _request_answer(self, query: Query) -> dict[str, Any]:
        try:
            return retry_until_parsed(query, partial(self._request_reply, self._client, query))
        except _InvalidRequestError as error:
            if not CONTENT_FILTER_PATTERN.search(error.response_body):
                # Raises if the server also rejects this schema and these image sizes with neutral content.
                blank_images = tuple(_encode_blank_image(image.size) for image in query.decode_images())
                self._request_reply(
                    self._client, replace(query, images=blank_images, prompt=PROBE_PROMPT), 0.0
                )
            log.warning("%s rejected the content of a request: %s", self._name, error)
            return NO_ANSWER

    def _request_reply(self, client: openai.OpenAI, query: Query, temperature: float) -> str:
        """Repeats the request without an optional parameter that the server's error names."""
        defaults = {"temperature": temperature, "max_completion_tokens": MAX_TOKENS + THINKING_TOKENS}
        parameters = {
            key: value for key, value in defaults.items() if key not in self._unsupported_parameters
        }
        while True:
            try:
                response_body = self._send_request(client, query, parameters)
            except _InvalidRequestError as error:
                rejected_parameters = [
                    key for key in parameters if OPTIONAL_PARAMETERS[key] in error.response_body.lower()
                ]
                if not rejected_parameters:
                    raise
                del parameters[rejected_parameters[0]]
            else:
                self._unsupported_parameters.update(defaults.keys() - parameters.keys())
                return self._redact_key(_parse_content(response_body))

    def _send_request(self, client: openai.OpenAI, query: Query, parameters: dict[str, Any]) -> bytes:
        assert query.response_schema
        content: Any = [
            *map(_build_image_part, query.decode_images()),
            {"type": "text", "text": query.prompt},
        ]
        schema: Any = {"name": "answer", "strict": True, "schema": query.response_schema.model_json_schema()}
        create_completion = partial(
            client.chat.completions.with_raw_response.create,
            model=self._name,
            messages=[{"role": "user", "content": content}],
            response_format={"type": "json_schema", "json_schema": schema},
            **parameters,
        )
        try:
            return _retry_rate_limited(create_completion, self._rate_limit_delays).http_response.content
        except openai.APITimeoutError:
            raise DatagenError("it timed out. Raise vlm_timeout, or lower vlm_concurrency") from None
        except openai.APIConnectionError:
            raise DatagenError(
                f"the connection failed. Correct --vlm-url, or start a server, as in: vllm serve {self._name}"
            ) from None
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            raise DatagenError(f"it rejected the API key. Run: export {KEY_VARIABLE}=...") from None
        except openai.APIStatusError as error:
            response_body = " ".join(self._redact_key(error.response.text).split())
            message = f"status {error.status_code}, {response_body[:200]!r}."
            if error.status_code in INVALID_REQUEST_STATUSES:
                raise _InvalidRequestError(message, response_body) from None
            hint = " Check --vlm, and that --vlm-url ends like /v1" if error.status_code == 404 else ""
            raise DatagenError(message + hint) from None

    def _redact_key(self, text: str) -> str:
        """Servers echo requests in their errors."""
        return text.replace(self._key, "[key]") if self._key else text


def _retry_rate_limited[Response](send: Callable[[], Response], delays: Sequence[float]) -> Response:
    retrying = tenacity.Retrying(
        # No delay resolves "insufficient_quota", which is a billing error.
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, openai.RateLimitError) and error.code != "insufficient_quota"
        ),
        wait=tenacity.wait_chain(*map(tenacity.wait_fixed, delays or [0])),
        stop=tenacity.stop_after_attempt(len(delays) + 1),
        before_sleep=lambda state: log.warning(
            "The VLM server returned status 429. Retrying in %g s.", state.upcoming_sleep
        ),
        reraise=True,
    )
    return retrying(send)


def _parse_content(response_body: bytes) -> str:
    """The text of a chat completion. It is empty after a refusal, which has null content or no choice."""
    try:
        completion = json.loads(response_body)
    except ValueError:
        completion = None
    match completion:
        case {"choices": [{"message": {"content": str(content)}}, *_]}:
            return content
        case {"choices": _}:
            return ""
    raise DatagenError(
        "its response was not the JSON asked for: it is not a chat completion. Check --vlm-url"
    )


def _encode_blank_image(size: Size) -> bytes:
    return encode_image(np.zeros((size[1], size[0], 3), np.uint8), "png")


def _build_image_part(image: Any) -> dict[str, Any]:
    content = base64.b64encode(encode_image(np.asarray(image), "jpeg")).decode()
    return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{content}"}}
