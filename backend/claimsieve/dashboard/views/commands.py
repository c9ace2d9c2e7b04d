"""The commands and code that do what a page shows."""

import json
import shlex
from collections.abc import Iterable
from dataclasses import replace

from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.spec import FitSpec

_EXAMPLE = {"question": "What is 12 * 12 + 1?", "text": "12 * 12 = 144. So the answer is 145."}
_RAG_EXAMPLE = {
    "question": "When can I return my boots?",
    "text": "You can return boots within 45 days. We also pay the postage.",
    "context": ["Unworn boots can be returned within 45 days of delivery."],
}


def evaluate_commands(data: str, specs: Iterable[FitSpec], at_most: int | None = None) -> str:
    """Methods that share all other settings share a command."""
    methods: dict[FitSpec, list[str]] = {}
    for spec in dict.fromkeys(specs):
        shared = replace(spec, method=FitSpec.method)
        methods.setdefault(shared, []).extend(["--method", spec.method])
    size = ["--calibration-size", str(at_most)] if at_most else []
    return "\n".join(spec.command("evaluate", data, *more, *size) for spec, more in methods.items())


def usage_snippets(sieve: ClaimFilter) -> dict[str, tuple[str, str]]:
    """Give ways to use a downloaded filter by itself, each as its language and its code."""
    needs = sieve.requirements
    example: dict[str, object] = dict(
        _RAG_EXAMPLE if any(sieve.provenance.had_context) else _EXAMPLE
    )
    if needs.samples:
        example["samples"] = ["Another answer to the question."]
    if needs.group:
        example["group"] = sieve.provenance.groups[-1]
    body: dict[str, object] = dict(example)
    if needs.model:
        example["model"] = sieve.provenance.generations[0].model.name
        body["origin"] = {"model": example["model"]}
    arguments = "".join(f"    {name}={json.dumps(value)},\n" for name, value in example.items())
    request = (
        "curl http://127.0.0.1:8000/v1/filter -H 'Content-Type: application/json' "
        f"-d {shlex.quote(json.dumps(body))}"
    )
    return {
        "As a service": ("bash", "claimsieve serve filter.json"),
        "Then, from any program": ("bash", request),
        "On a file": ("bash", "claimsieve filter filter.json answers.jsonl"),
        "In Python": (
            "python",
            'import claimsieve as cs\n\nsieve = cs.ClaimFilter.load("filter.json")\n'
            f"result = sieve.filter(\n{arguments})\nprint(result.display)",
        ),
    }
