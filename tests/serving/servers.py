"""A scripted upstream and ClaimSieve's own server, on loopback, for tests and benchmarks."""

import asyncio
import json
import os
import re
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx2
import openai
import psutil
import uvicorn

from claimsieve.serving.app import create_app
from claimsieve.serving.gate import Connection, Settings

Body = dict[str, Any]


@dataclass
class Raw:
    """A reply exactly as given. With `length` past the body's, it dies midway."""

    body: bytes
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    length: int | None = None


def completion(*texts: str | None, finish: str = "stop", **more: Any) -> Body:
    choices = [
        {"index": n, "message": {"role": "assistant", "content": text, **more}}
        | {"finish_reason": finish}
        for n, text in enumerate(texts)
    ]
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return {"id": "x", "model": "writer", "choices": choices, "usage": usage}


def chunk(finish: str | None = None, **delta: Any) -> Body:
    return {"model": "writer", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def message_item(text: str, **more: Any) -> Body:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"id": "msg_1", "type": "message", "role": "assistant", "content": content, **more}


def response(*items: Body, **more: Any) -> Body:
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    about = {"id": "resp_1", "model": "writer", "status": "completed", "usage": usage}
    return about | {"output": list(items), **more}


def words(text: str) -> list[str]:
    return re.findall(r"\s*\S+|\s+", text)


def streamed(request: Body, pieces: Iterable[str], finish: str | None = "stop") -> Iterator[Body]:
    """The events of the request's own API. With no `finish`, they just stop."""
    text = ""
    if "input" in request:
        yield {"type": "response.created", "response": response(status="in_progress")}
        yield {"type": "response.output_item.added", "item": message_item("")}
    for piece in pieces:
        text += piece
        if "input" in request:
            yield {"type": "response.output_text.delta", "delta": piece}
        else:
            yield chunk(content=piece) if "messages" in request else {"choices": [{"text": piece}]}
    if finish and "input" in request:
        whole = _whole(request, text, finish)
        yield {"type": f"response.{whole['status']}", "response": whole}
    elif finish:
        yield chunk(finish)
        if request.get("stream_options"):
            yield completion()


def _whole(request: Body, text: str, finish: str) -> Body:
    if "messages" in request:
        return completion(*[text] * request.get("n", 1), finish=finish)
    if "prompt" in request:
        return completion() | {"choices": [{"text": text, "finish_reason": finish}]}
    if finish == "length":
        why = {"reason": "max_output_tokens"}
        return response(message_item(text), status="incomplete", incomplete_details=why)
    return response(message_item(text))


def reply_to(request: Body, text: str, finish: str = "stop") -> Body | Iterator[Body]:
    """The text in the request's own API, word by word if it asks for a stream."""
    if request.get("stream"):
        return streamed(request, words(text), finish)
    return _whole(request, text, finish)


Script = Callable[[Body], Body | Raw | Iterator[Body]]


class MockUpstream(ThreadingHTTPServer):
    """`script` turns a request into a reply, or into a stream's events. Lists record what came."""

    request_queue_size = 256

    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.url = script, f"http://127.0.0.1:{self.server_port}/v1"
        self.requests: list[Body] = []
        self.paths: list[str] = []
        self.bodies: list[bytes] = []
        self.headers: list[dict[str, str]] = []
        self.keys: list[str | None] = []

    def handle_error(self, *_: object) -> None:
        """The proxy hangs up on requests that it no longer needs."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: MockUpstream

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = json.loads(body) if body.endswith(b"}") else {}
        self.server.bodies.append(body)
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        self.server.requests.append(request)
        self.server.keys.append(self.headers["Authorization"])
        self.server.paths.append(self.path)
        reply = self.server.script(request)
        if isinstance(reply, Iterator):
            self._stream(reply)
            return
        reply = reply if isinstance(reply, Raw) else Raw(json.dumps(reply).encode())
        self.send_response(reply.status)
        length = {"Content-Length": str(reply.length or len(reply.body))}
        for name, value in ({"Content-Type": "application/json"} | length | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)
        self.close_connection = reply.length is not None

    do_GET = do_DELETE = do_POST

    def _stream(self, events: Iterator[Body]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Connection", "close")
        self.end_headers()
        for event in events:
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def mock_upstream(script: Script) -> Iterator[MockUpstream]:
    with MockUpstream(script) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def official(http: httpx2.Client, key: str = "sk-client") -> openai.OpenAI:
    """OpenAI's own client. It shares the connections, as new ones are slow to set up."""
    url = f"{http.base_url}/v1"
    return openai.OpenAI(base_url=url, api_key=key, max_retries=0, http_client=http)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class _PromptServer(uvicorn.Server):
    async def main_loop(self) -> None:
        """Uvicorn looks only every 0.1 s whether it is to stop, which adds up over many tests."""
        while not self.should_exit:
            await asyncio.sleep(0.005)


@contextmanager
def served(filter_file: Path | None, **settings: Any) -> Iterator[httpx2.Client]:
    """The server on a thread of this process."""
    app, port = create_app(Settings(filter_file=filter_file, **settings)), free_port()
    config = uvicorn.Config(
        app, port=port, http=Connection, timeout_keep_alive=75, log_config=None, access_log=False
    )
    server = _PromptServer(config)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        while not server.started:
            assert thread.is_alive()
            time.sleep(0.005)
        url = f"http://127.0.0.1:{port}"
        with httpx2.Client(base_url=url, trust_env=False, timeout=120, verify=False) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def proxied(
    filter_file: Path | None, script: Script, **settings: Any
) -> Iterator[tuple[httpx2.Client, MockUpstream]]:
    with (
        mock_upstream(script) as upstream,
        served(filter_file, upstream=upstream.url, **settings) as client,
    ):
        yield client, upstream


@contextmanager
def serve_command(place: Path, *options: str, port: int = 0) -> Iterator[tuple[str, psutil.Popen]]:
    """`claimsieve serve` as a user starts it. `place` is its filter, or else just a folder.

    Its output goes to `serve.log` there.
    """
    port = port or free_port()
    log = (place if place.is_dir() else place.parent) / "serve.log"
    command = [sys.executable, "-m", "claimsieve", "serve", "--port", str(port)]
    command += [] if place.is_dir() else [str(place)]
    with log.open("wb") as output:
        process = psutil.Popen([*command, *options], stdout=output, stderr=output, env=os.environ)
    try:
        url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 300
        with httpx2.Client(trust_env=False, timeout=300) as client:
            while True:
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                with suppress(httpx2.TransportError):
                    client.get(f"{url}/health")
                    break
                time.sleep(0.1)
        yield url, process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.wait()
