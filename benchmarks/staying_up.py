"""What recording and shadowing cost a reader, and how a server bears a long answer and reloads.

python -m benchmarks.staying_up relay|long|reloads [--repeats N]

The filter is the default one for `rag-example`, so the server runs entailment on each claim.
"""

import argparse
import os
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from statistics import median

import httpx2
import openai

import claimsieve as cs
from benchmarks.streaming import TOKENS_A_SECOND, paced
from claimsieve.serving.decisions import read_decisions
from tests.serving.servers import Body, mock_upstream, serve_command, streamed, until, words

LONG_CHARACTERS = 20_000
RELOADS, CLIENTS = 10, 4
PASSAGES = ["Kettles have a warranty of two years. Keep your receipt."]
QUESTION = "How long is the warranty on a kettle?"
_numbers = count(100)


def sentences(number: int) -> str:
    """Each is new, as the model remembers what it has read."""
    return " ".join(
        f"Kettle {next(_numbers)} has a warranty of two years if you keep the receipt."
        for _ in range(number)
    )


def filtering_seconds(client: httpx2.Client, text: str) -> float:
    began = time.perf_counter()
    answer = {"question": QUESTION, "text": text, "context": PASSAGES}
    client.post("/v1/filter", json=answer).raise_for_status()
    return time.perf_counter() - began


def relay(path: Path, repeats: int) -> str:
    def script(request: Body) -> Iterator[Body]:
        return streamed(request, paced(words(sentences(5)), []))

    def seconds(client: openai.OpenAI) -> float:
        began = time.perf_counter()
        for _ in client.chat.completions.create(
            model="writer",
            messages=[{"role": "user", "content": f"Context: {PASSAGES[0]}\n\n{QUESTION}"}],
            stream=True,
        ):
            pass
        return time.perf_counter() - began

    log = path.with_name("decisions.jsonl")
    with mock_upstream(script) as upstream:
        options = ["--upstream", upstream.url, "--sample", "live", "--sample-rate", "1"]
        with (
            serve_command(path.parent, *options) as (recording, _),
            serve_command(path, *options, "--shadow", "--log", str(log)) as (shadowing, _),
        ):
            urls = [upstream.url, f"{recording}/v1", f"{shadowing}/v1"]
            direct, *others = (openai.OpenAI(base_url=url, api_key="none") for url in urls)
            # One after the other, so that each stream runs while the last one is being judged.
            own, recorded, shadowed = (
                median(seconds(client) for _ in range(repeats)) for client in (direct, *others)
            )
    if (len(cs.load("live")), len(read_decisions(log))) != (2 * repeats, repeats):
        raise RuntimeError("not every answer was recorded and judged")
    return (
        f"A stream of {TOKENS_A_SECOND} tokens a second takes {own:.2f} s. Recording adds "
        f"{recorded / own - 1:.1%}, and shadowing {shadowed / own - 1:.1%} (medians of {repeats})."
    )


def long(path: Path, repeats: int) -> str:
    with (
        serve_command(path) as (url, _),
        httpx2.Client(base_url=url, timeout=120, trust_env=False) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        alone = median(filtering_seconds(client, sentences(3)) for _ in range(repeats))
        text = sentences(LONG_CHARACTERS // len(sentences(1)))
        long_request = pool.submit(filtering_seconds, client, text)
        beside = []
        while not long_request.done():
            beside.append(filtering_seconds(client, sentences(3)))
            time.sleep(0.2)
    return (
        f"A short request takes {alone:.2f} s alone. Beside an answer of {len(text):,} characters, "
        f"which takes {long_request.result():.1f} s, the slowest of {len(beside)} takes "
        f"{max(beside) - alone:.2f} s longer."
    )


def reloads(path: Path, repeats: int) -> str:
    is_over = threading.Event()

    def keep_asking() -> list[float | None]:
        found: list[float | None] = []
        with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
            while not is_over.is_set():
                try:
                    found.append(filtering_seconds(client, sentences(1)))
                except httpx2.HTTPError:
                    found.append(None)
        return found

    said = path.with_name("serve.log")
    with serve_command(path) as (url, process), ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(keep_asking) for _ in range(CLIENTS)]
        try:
            for done in range(RELOADS):
                process.send_signal(signal.SIGHUP)
                until(lambda done=done: said.read_text().count("Now serving") > done)  # type: ignore[misc]
        finally:
            is_over.set()
        found = [seconds for client in clients for seconds in client.result()]
    return (
        f"Over {RELOADS} reloads, {found.count(None)} of {len(found):,} requests from {CLIENTS} "
        f"clients fail. The slowest takes {max(filter(None, found)):.2f} s."
    )


def main() -> None:
    measures = {each.__name__: each for each in (relay, long, reloads)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    sieve = cs.fit(cs.load("rag-example"))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CLAIMSIEVE_HOME"] = folder
        path = Path(folder, "filter.json")
        sieve.save(path)
        print(measures[options.measure](path, options.repeats))


if __name__ == "__main__":
    main()
