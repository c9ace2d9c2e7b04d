"""What a server counts, and those counts in Prometheus's format."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from math import nan

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from claimsieve.evaluation.drift import ALARM_LEVEL
from claimsieve.filters.results import FilterResult
from claimsieve.serving.monitor import Reading, Tally

_SECONDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
_BUCKETS = (*map(str, map(float, _SECONDS)), "+Inf")
_COUNTERS = {
    "answers": "Answers filtered, or refused for a mismatch",
    "claims": "Claims in those answers",
    "kept": "Claims kept",
    "empty": "Answers of which nothing was kept",
    "warned": "Answers with a warning that the guarantee may not apply",
}
_STORE_COUNTERS = {
    "write_failures": "Writes that failed",
    "lost": "Answers that were not weighed for drift, sampled, logged or judged in shadow mode",
}


def count_request(tally: Tally, route: str, status: int, seconds: float) -> None:
    tally.counts["requests", f"{route} {status}"] += 1
    tally.counts["latency", f"{route} {_BUCKETS[bisect_left(_SECONDS, seconds)]}"] += 1
    tally.counts["seconds", route] += seconds


def count_result(tally: Tally, result: FilterResult) -> None:
    counts = tally.counts
    counts["answers", ""] += 1
    counts["claims", ""] += len(result.risks)
    counts["kept", ""] += len(result.kept)
    counts["empty", ""] += result.abstention is not None
    counts["warned", ""] += bool(result.warnings)
    for kind in result.mismatches:
        counts["warnings", kind] += 1


def count_refusal(tally: Tally, kinds: Collection[str]) -> None:
    """To its reader, a request that is refused for a mismatch is an empty answer."""
    for name in ("answers", "empty", "warned"):
        tally.counts[name, ""] += 1
    for kind in set(kinds):
        tally.counts["warnings", kind] += 1


def labelled(reading: Reading, name: str) -> dict[str, float]:
    return {label: value for (each, label), value in reading.totals.items() if each == name}


def share(reading: Reading, part: str, whole: str) -> float:
    return reading.total(part) / (reading.total(whole) or nan)


def _counter(name: str, meaning: str, labels: list[str], counts: Mapping[str, float]) -> Metric:
    """A count that has several labels goes by their values, with spaces between."""
    family = CounterMetricFamily(f"claimsieve_{name}", meaning, labels=labels)
    for key, count in counts.items():
        family.add_metric(key.split(" ", len(labels) - 1), count)
    return family


def _request_families(reading: Reading) -> Iterator[Metric]:
    requests = labelled(reading, "requests")
    yield _counter("requests", "Requests answered", ["route", "status"], requests)
    latency = HistogramMetricFamily(
        "claimsieve_request_seconds", "Time to answer a request", labels=["route"]
    )
    for route, seconds in labelled(reading, "seconds").items():
        counts = (reading.total("latency", f"{route} {top}") for top in _BUCKETS)
        latency.add_metric([route], [*zip(_BUCKETS, accumulate(counts), strict=True)], seconds)
    yield latency


def _answer_families(reading: Reading) -> Iterator[Metric]:
    yield _counter("warnings", "Warnings given", ["kind"], labelled(reading, "warnings"))
    for name, meaning in _COUNTERS.items():
        yield CounterMetricFamily(f"claimsieve_{name}", meaning, reading.total(name))
    window = reading.window
    p_value = nan if window.p_value is None else window.p_value
    for name, meaning, value in (
        ("kept_share", "Share of all claims kept", share(reading, "kept", "claims")),
        ("empty_rate", "Share of all answers left empty", share(reading, "empty", "answers")),
        ("drift_questions", "New questions that the monitor has seen", window.questions),
        ("drift_p_value", f"Of the last test, which alarms below {ALARM_LEVEL:g}", p_value),
        ("drift_alarm", "1 from an alarm until it is acknowledged", bool(window.alarm_at)),
    ):
        yield GaugeMetricFamily(f"claimsieve_{name}", meaning, value)


@dataclass(frozen=True)
class Status(Collector):
    """What one worker exports. `backlog` counts its answers that wait for each store."""

    reading: Reading
    is_up: bool
    backlog: dict[str, int]

    def collect(self) -> Iterator[Metric]:
        yield from _request_families(self.reading)
        yield from _answer_families(self.reading)
        yield GaugeMetricFamily("claimsieve_monitor_up", "1 while it can be written", self.is_up)
        backlog = GaugeMetricFamily(
            "claimsieve_backlog", "Answers not yet written", labels=["store"]
        )
        for store, count in self.backlog.items():
            backlog.add_metric([store], count)
        yield backlog
        for name, meaning in _STORE_COUNTERS.items():
            counts = {store: self.reading.total(name, store) for store in self.backlog}
            yield _counter(name, meaning, ["store"], counts)
