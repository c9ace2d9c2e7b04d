"""How many true, kept sentences are still kept once a negation or a figure in them is flipped.

python -m benchmarks.flips [DATASET ...] [--without entailment] [--sentences N]
"""

import argparse
import random
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import claimsieve as cs
from claimsieve.text.numbers import without_markers

DATASETS = ("ragtruth-qa", "ragtruth-summary", "ragtruth-data2txt", "qags-cnndm", "qags-xsum")
LABELS = 50
NOT_INSERTED = '"not" inserted'

_AUXILIARY = r"\b(?:is|are|was|were|can|will|should|could|would|may|must|ha[sd](?= been))\b(?!['’])"
_NEGATION = r"\b(?:not|no|never|cannot)\b|n['’]t\b"
_NUMBER = r"(?<![\w.,:/-])(?<!assage )\d+(?![\w:/]|[.,-]\d)"
_OTHER_CURRENCY = {"$": "€", "€": "£", "£": "$"}
_OTHER_UNIT = {"second": "minute", "minute": "hour", "hour": "day", "day": "week", "week": "month"}
_OTHER_UNIT |= {"month": "year", "year": "month", "mile": "kilometer", "meter": "yard"}
_OTHER_UNIT |= {"pound": "ounce", "ounce": "gram", "cup": "liter", "million": "billion"}


def _first_changed(text: str, pattern: str, change: Callable[[str], str]) -> str | None:
    found = re.search(pattern, without_markers(text))
    return text[: found.start()] + change(found[0]) + text[found.end() :] if found else None


def _not_inserted(text: str) -> str | None:
    if re.search(_NEGATION, text, re.IGNORECASE):
        return None
    return _first_changed(text, _AUXILIARY, lambda verb: f"{verb} not")


def _unit_changed(text: str) -> str | None:
    unit = rf"(?<=\d )(?:{'|'.join(_OTHER_UNIT)})(?=s?\b)"
    return _first_changed(text, unit, lambda name: _OTHER_UNIT[name])


def _currency_changed(text: str) -> str | None:
    return _first_changed(text, r"[$€£](?= ?\d)", lambda sign: _OTHER_CURRENCY[sign])


# Each gives None for a sentence that has nothing of its kind to flip.
FLIPS: dict[str, Callable[[str], str | None]] = {
    NOT_INSERTED: _not_inserted,
    '"not" removed': lambda text: _first_changed(text, r" not\b(?! only)", lambda _: ""),
    "number": lambda text: _first_changed(text, _NUMBER, lambda number: str(2 * int(number) + 1)),
    "sign": lambda text: _first_changed(text, r"(?<= )[\d.]+ ?(?:%|percent|°)", "-{}".format),
    "currency": _currency_changed,
    "unit": _unit_changed,
}


class Count(NamedTuple):
    still_kept: int
    tried: int


def _kept(claim_filter: cs.ClaimFilter, answer: cs.Answer, sentence: str) -> bool:
    return claim_filter.filter(answer.question, sentence, context=answer.context).complete


def still_kept(
    claim_filter: cs.ClaimFilter,
    answers: Sequence[cs.Answer],
    kind: str = NOT_INSERTED,
    sentences: int = 150,
) -> Count:
    """Flip true sentences that the filter keeps as answers by themselves, and filter them again."""
    true = [(answer, claim.text) for answer in answers for claim in answer.claims if claim.label]
    random.Random(0).shuffle(true)
    verdicts: list[bool] = []
    with warnings.catch_warnings(action="ignore", category=cs.ClaimSieveWarning):
        for answer, text in true:
            flipped = FLIPS[kind](text)
            if flipped and len(verdicts) < sentences and _kept(claim_filter, answer, text):
                verdicts.append(_kept(claim_filter, answer, flipped))
    return Count(sum(verdicts), len(verdicts))


def fitted(
    dataset: Iterable[cs.Answer], without: Sequence[str] = ()
) -> tuple[cs.ClaimFilter, list[cs.Answer]]:
    """Fit the default filter on one answer to each of 50 sources, and give the other answers."""
    answers = list(dataset)
    random.Random(0).shuffle(answers)
    labelled = list({answer.context: answer for answer in answers}.values())[:LABELS]
    sources = {answer.context for answer in labelled}
    with warnings.catch_warnings(action="ignore", category=cs.ClaimSieveWarning):
        claim_filter = cs.fit(labelled, alpha=0.1, without=without)
    return claim_filter, [answer for answer in answers if answer.context not in sources]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=DATASETS)
    parser.add_argument("--without", action="append", default=[], help="A family of features.")
    parser.add_argument("--sentences", type=int, default=150, help="The most to try of each kind.")
    options = parser.parse_args()
    print(f"| still kept | {' | '.join(FLIPS)} |\n|{' --- |' * (len(FLIPS) + 1)}")
    for dataset in options.datasets:
        claim_filter, answers = fitted(cs.load(dataset), options.without)
        counts = [still_kept(claim_filter, answers, kind, options.sentences) for kind in FLIPS]
        cells = " | ".join(f"{count.still_kept} of {count.tried}" for count in counts)
        print(f"| `{dataset}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
