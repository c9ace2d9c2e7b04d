"""Serving a filter over HTTP."""

import math
import os
import signal
import socket
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from claimsieve.cli import options
from claimsieve.cli.terminal import say
from claimsieve.errors import ClaimSieveError, warn
from claimsieve.models.address import api_key, checked_address
from claimsieve.models.cached import FORGET_VARIABLE
from claimsieve.store.files import refuse_overwriting
from claimsieve.text.display import NO_ANSWER, OMISSION, UNVERIFIED, DisplayStyle

if TYPE_CHECKING:
    from claimsieve.serving.gate import Settings

# Longer than the minute for which load balancers keep an idle connection.
_IDLE_SECONDS = 75
# A worker that is loading a model answers its supervisor late.
_WORKER_TIMEOUT = 120


def _check_address(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise ClaimSieveError(f"Cannot listen on {host}, port {port}: {cause}.") from None


def _check_mode(settings: "Settings") -> None:
    if settings.strict and settings.allow_mismatch:
        raise ClaimSieveError("--strict refuses what --allow-mismatch allows. Give only one.")
    if not settings.filter_file:
        if settings.shadow or settings.log:
            raise ClaimSieveError("--shadow and --log need a filter to judge the answers.")
        if not (settings.upstream and settings.sample):
            raise ClaimSieveError(
                "Give a filter to serve, or record answers with --upstream URL --sample NAME."
            )
    elif settings.shadow and not settings.upstream:
        raise ClaimSieveError("--shadow passes a model's answers on, so it needs --upstream.")


def _introduce(settings: "Settings") -> None:
    """Say what will be served, and find what is wrong with that before any worker starts."""
    from claimsieve.datasets.library import extend_dataset
    from claimsieve.serving.decisions import append_lines

    if settings.upstream:
        api_key(settings.upstream)
    notes = ["With no filter, each answer is passed on unchanged."]
    if settings.filter_file:
        notes = _filter_notes(settings.filter_file, settings)
    if settings.sample:
        extend_dataset(settings.sample, [])
        notes.append(
            f"{100 * settings.sample_rate:g}% of the answers are stored, with their text, in the "
            f"dataset {settings.sample}. --sample-rate sets that share."
        )
    if settings.log and settings.filter_file:
        refuse_overwriting(settings.log, settings.filter_file)
        append_lines(settings.log, [])
        notes.append(f"Each decision is written, with its text, to {settings.log}.")
    for note in notes:
        say(note)


def _filter_notes(path: Path, settings: "Settings") -> list[str]:
    from claimsieve.serving.asking import proxy_notes
    from claimsieve.serving.monitor import monitor_path

    sieve = settings.sieve(path)
    for shortfall in sieve.shortfalls:
        warn(shortfall)
    notes = (
        proxy_notes(sieve, settings.shadow) if settings.upstream else sieve.requirements.sentences()
    )
    return [
        f"The filter's id is {sieve.id}. To load its file anew: kill -HUP {os.getpid()}",
        *notes,
        *(f"Each worker runs {each.name} with {each.models[0].name}." for each, _ in sieve.models),
        f"The monitor is {monitor_path(sieve)}.",
    ]


def serve(
    filter_file: Annotated[
        Path | None,
        Argument(metavar="[FILTER.json]", help="A filter made by `fit`. With none, only record."),
    ] = None,
    port: Annotated[int, Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    upstream: Annotated[
        str | None, Option(metavar="URL", help="Be a proxy for this OpenAI-compatible server.")
    ] = None,
    host: Annotated[
        str, Option(help="Any but loopback needs a key in CLAIMSIEVE_SERVE_KEY.")
    ] = "127.0.0.1",
    shadow: Annotated[
        bool, Option("--shadow", help="Judge each answer, and pass it on unchanged.")
    ] = False,
    log: Annotated[
        Path | None, Option(metavar="FILE", help="Add a JSON line for each answer judged.")
    ] = None,
    allow_mismatch: Annotated[
        bool,
        Option(
            "--allow-mismatch",
            help="Answer a request whose model or sampling is not the calibration's, "
            "and mark it as not guaranteed. By default the proxy refuses it.",
        ),
    ] = False,
    strict: Annotated[
        bool,
        Option(
            "--strict",
            help="Also refuse another system prompt or an unknown setting, "
            "and refuse at /v1/filter too.",
        ),
    ] = False,
    pass_structured: Annotated[
        bool,
        Option("--pass-structured", help="Let structured output through, marked as unfiltered."),
    ] = False,
    doubtful: options.Doubtful = None,
    omission: options.Omission = OMISSION,
    no_answer: options.NoAnswer = NO_ANSWER,
    unverified: options.Unverified = UNVERIFIED,
    annotators: options.Annotators = None,
    workers: Annotated[int, Option(min=1, help="Processes. Each loads the filter's models.")] = 1,
    device: options.Device = None,
    timeout: Annotated[float, Option(min=0.001, max=86400, help="Seconds for a request.")] = 120,
    max_requests: Annotated[
        int, Option(min=1, help="Requests that a worker holds at once. More get 503.")
    ] = 256,
    server: Annotated[
        str | None, Option(metavar="URL", help="Where the judge runs. Default: the upstream.")
    ] = None,
    sample: Annotated[
        str | None, Option(metavar="NAME", help="Keep some served answers in this dataset.")
    ] = None,
    sample_rate: Annotated[
        float, Option(min=0, max=1, help="The share of answers that --sample keeps.")
    ] = 0.01,
) -> None:
    """Filter answers over HTTP, or stand in front of a model as an OpenAI-compatible proxy."""
    # Slow to import, and `--help` needs none of it.
    import uvicorn

    from claimsieve.serving.app import SETTINGS_VARIABLE, Supervisor, survive_sighup
    from claimsieve.serving.gate import KEY_VARIABLE, Connection, Settings, is_loopback

    if math.isnan(timeout + sample_rate):
        raise ClaimSieveError("--timeout and --sample-rate take numbers.")
    settings = Settings(
        filter_file=filter_file,
        upstream=upstream and checked_address(upstream),
        server=server and checked_address(server),
        shadow=shadow,
        log=log,
        allow_mismatch=allow_mismatch,
        strict=strict,
        pass_structured=pass_structured,
        style=DisplayStyle(doubtful, omission, no_answer, unverified),
        annotators=annotators or [],
        timeout=timeout,
        most_requests=max_requests,
        sample=sample,
        sample_rate=sample_rate,
    )
    _check_mode(settings)
    if not is_loopback(host) and not settings.key:
        raise ClaimSieveError(
            f"Others can reach {host or 'every address'}, so it needs a key. Set {KEY_VARIABLE} to "
            "a long secret, which clients then send as their API key."
        )
    _check_address(host, port)
    survive_sighup()
    _introduce(settings)
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"
    say(f"The base URL for clients is {address}" if upstream else f"Serving {address}/filter")
    os.environ |= {SETTINGS_VARIABLE: settings.model_dump_json(), FORGET_VARIABLE: "1"}
    # Uvicorn finishes the requests in hand and then raises the signal again, which is no failure.
    signal.signal(signal.SIGTERM, lambda *_: None)
    config = uvicorn.Config(
        "claimsieve.serving.app:worker_app",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        http=Connection,
        ws="none",
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=math.ceil(timeout) + 5,
        timeout_worker_healthcheck=_WORKER_TIMEOUT,
    )
    with suppress(KeyboardInterrupt):
        if workers > 1:
            Supervisor(config, [config.bind_socket()]).run()
        else:
            uvicorn.Server(config).run()
