"""A mock OpenAI-compatible server on loopback, with configurable replies."""

import base64
import contextlib
import io
import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image

NO_FAULT = {"intersection": "no", "odd_viewpoint": "no", "meaningless": "no"}


@dataclass
class RecordedRequest:
    body: dict
    headers: Message

    @property
    def authorization(self):
        return self.headers["Authorization"]

    @property
    def fields(self):
        return set(self.body["response_format"]["json_schema"]["schema"]["properties"])

    @property
    def prompt(self):
        return self.body["messages"][0]["content"][-1]["text"]

    @property
    def image(self):
        content = self.body["messages"][0]["content"][0]["image_url"]["url"].partition(",")[2]
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(content))))


class MockVlm(ThreadingHTTPServer):
    """`reply` maps a RecordedRequest to the completion (a dict or text), or to (status, body)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _MockVlmHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []  # excludes the connection probe
        self.reply = lambda request: NO_FAULT
        self.probe_reply = {"blank": "yes"}


class _MockVlmHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = RecordedRequest(body, self.headers)
        if request.fields == {"blank"}:
            reply = self.server.probe_reply
        else:
            self.server.requests.append(request)
            reply = self.server.reply(request)
        if not isinstance(reply, tuple):
            content = json.dumps(reply) if isinstance(reply, dict) else reply
            reply = 200, json.dumps({"choices": [{"message": {"role": "assistant", "content": content}}]})
        with contextlib.suppress(ConnectionError):  # the client may have timed out
            self.send_response(reply[0])
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "5")
            self.end_headers()
            self.wfile.write(reply[1].encode())

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def start_mock_vlm():
    with MockVlm() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
