"""Labels that a model suggests from a reference answer. Mark them as model-labelled."""

import re
from collections import defaultdict

from claimsieve.data.answers import Answer
from claimsieve.errors import ClaimSieveError, warn
from claimsieve.models.interface import LanguageModel, Sampling
from claimsieve.models.prompts import judge_prompt

# The whole line must be a verdict, so that "true, but…" and "not true" are not read as one.
_VERDICT = re.compile(
    r"[\s*\-\[]*(?:step )?(\d{1,6})[\]*]*[:.)\]][\s*]*(true|false|unknown)[\s*.]*", re.IGNORECASE
)
_LABELS = {"true": True, "false": False, "unknown": None}


def read_verdicts(reply: str, count: int) -> list[bool | None]:
    """A step with no verdict, or with two that differ, is unknown.

    >>> read_verdicts("1: true\\n2: not true\\n3: False.", 4)
    [True, None, False, None]
    """
    said: dict[int, set[bool | None]] = defaultdict(set)
    for line in reply.splitlines():
        if verdict := _VERDICT.fullmatch(line):
            said[int(verdict[1])].add(_LABELS[verdict[2].lower()])
    # A judge that counts from 0, or past the end, may mean other steps than we do.
    if not said.keys() <= set(range(1, count + 1)):
        return [None] * count
    return [said[step].pop() if len(said[step]) == 1 else None for step in range(1, count + 1)]


def suggest_labels(answer: Answer, reference: str, model: LanguageModel) -> list[bool | None]:
    if not reference.strip():
        raise ClaimSieveError("The judge needs a reference answer to compare with.")
    steps = [claim.text for claim in answer.claims]
    if not steps:
        return []
    sampling = Sampling(samples=0, max_tokens=256 + 48 * len(steps))
    ((reply,),) = model.sample([judge_prompt(answer.question, reference, steps)], sampling)
    finished = reply.text.rpartition("\n")[0] if reply.truncated else reply.text
    labels = read_verdicts(finished, len(steps))
    if all(label is None for label in labels):
        warn(f"{model.id} gave no usable verdict on answer {answer.id}. Try a more capable model.")
    return labels
