"""A chat model as a judge: how far it trusts each step, and the labels that it suggests."""

import re
import threading
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from math import exp

from claimsieve.arrays import batches
from claimsieve.data.answers import Answer
from claimsieve.errors import ClaimSieveError, warn
from claimsieve.models.interface import Completion, LanguageModel, Likelihoods, Sampling
from claimsieve.models.prompts import Attempt, labelling_prompt
from claimsieve.progress import pause

_VERDICTS = {
    **dict.fromkeys(("true", "yes", "right", "correct"), True),
    **dict.fromkeys(("false", "no", "wrong", "incorrect"), False),
    "unknown": None,
}
# The whole line must be a verdict, so that "true, but…" and "not true" are not read as one.
_VERDICT = re.compile(
    rf"""^[ \t*\-\[]* (?: (?:step\ )? (?P<step>\d{{1,6}}) [\]*]* [:.)\]] [ \t*]* )?
    (?P<word>{"|".join(_VERDICTS)})
    (?: [\s*,.(:-]+ (?P<percent>\d{{1,3}}(?:\.\d+)?) \ ?% (?:\ sure)? \)? )? [ \t\r*.!]*$""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_FIRST_WORD = re.compile(r"[\s*]*(?P<word>yes|no)\**[.,!\n]", re.IGNORECASE)
# Below this chance of a yes or a no, the model was about to say something else.
_LEAST_VERDICT_MASS = 0.01
_PLAIN_CONFIDENCE = 0.9
_VERDICT_TOKENS = 16
_PROMPTS_AT_A_TIME = 32
# A local model and its tokenizer cannot serve two threads at once.
_LOCAL_LOCK = threading.Lock()


def read_verdicts(reply: str, count: int) -> list[bool | None]:
    """Read a label for each step. None for a step with no verdict, or with two that differ.

    >>> read_verdicts("1: true\\n2: not true\\n3: False.", 4)
    [True, None, False, None]
    """
    said: dict[int, set[bool | None]] = defaultdict(set)
    for line in _VERDICT.finditer(reply):
        if line["step"]:
            said[int(line["step"])].add(_VERDICTS[line["word"].lower()])
    steps = range(1, count + 1)
    # A judge that counts from 0, or past the end, may mean other steps than we do.
    if not said.keys() <= set(steps):
        return [None] * count
    return [said[step].pop() if len(said[step]) == 1 else None for step in steps]


def _finished_text(reply: Completion) -> str:
    """Without a last line that was cut off."""
    return reply.text.rpartition("\n")[0] if reply.truncated else reply.text


def suggest_labels(answer: Answer, reference: str, model: LanguageModel) -> list[bool | None]:
    """Ask for a label on each claim, by the passages or a reference. Call these model-labelled."""
    if not reference.strip() and not answer.context:
        raise ClaimSieveError("The judge needs a reference answer or passages to compare with.")
    steps = [claim.text for claim in answer.claims]
    if not steps:
        return []
    attempt = Attempt(answer.question, steps, answer.context, answer.history)
    sampling = Sampling(samples=0, max_tokens=256 + 48 * len(steps))
    ((reply,),) = model.sample([labelling_prompt(attempt, reference.strip())], sampling)
    labels = read_verdicts(_finished_text(reply), len(steps))
    if all(label is None for label in labels):
        why = reply.refusal or "Try a more capable model."
        warn(f"{model.id} gave no usable verdict on answer {answer.id}. {why}")
    return labels


def _weighed(tokens: Likelihoods, start: int, verdict: bool) -> float | None:
    """The verdict's share of the chance of either verdict, at the token that holds `start`."""
    place = bisect(tokens.ends, start)
    if place >= len(tokens.alternatives):
        return None
    listed = {token: exp(logprob) for token, logprob in tokens.alternatives[place].items()}
    sides = {True: 0.0, False: 0.0}
    for token, chance in listed.items():
        if opening := token.strip(" *:.").lower():
            for side in {said for word, said in _VERDICTS.items() if word.startswith(opening)}:
                if side is not None:
                    sides[side] += chance
    if not sides[verdict]:
        return None
    # A verdict that is not listed is no likelier than any that is.
    other = sides[not verdict] or max(min(*listed.values(), 1 - sum(listed.values())), 0)
    return sides[verdict] / (sides[verdict] + other)


def _chance(reply: Completion) -> float | None:
    """From log-probabilities, or else from the confidence that the model states."""
    lines = list(_VERDICT.finditer(_finished_text(reply)))
    # A numbered line may be about another step.
    line = lines[0] if len(lines) == 1 and not lines[0]["step"] else None
    # With log-probabilities the opening word is the verdict, as it is for a local model.
    if reply.tokens:
        line = line or _FIRST_WORD.match(reply.text)
    if line is None:
        return _by_first_token(reply)
    if (verdict := _VERDICTS[line["word"].lower()]) is None:
        return None
    confidence = _weighed(reply.tokens, line.start("word"), verdict) if reply.tokens else None
    if confidence is None:
        stated = float(line.groupdict().get("percent") or 0) / 100
        confidence = min(stated, 0.995) if 0.5 <= stated <= 1 else _PLAIN_CONFIDENCE
    return confidence if verdict else 1 - confidence


def _by_first_token(reply: Completion) -> float | None:
    """Weigh "Yes" against "No" as for a local model, where the reply opened with another word."""
    listed = reply.tokens.alternatives[0] if reply.tokens and reply.tokens.alternatives else {}
    yes, no = (
        sum(exp(logprob) for token, logprob in listed.items() if token.strip().lower() == word)
        for word in ("yes", "no")
    )
    return yes / (yes + no) if yes and no and yes + no >= _LEAST_VERDICT_MASS else None


def chances(prompts: Sequence[str], model: LanguageModel) -> list[float | None]:
    """The chance that the answer to each prompt is yes. None where there is no verdict.

    A local model reads each prompt and writes nothing. A server gets one request for each.
    """
    found: list[float | None] = []
    for some in batches(prompts, _PROMPTS_AT_A_TIME):
        pause()
        if model.id.precision == "server":
            found += [
                _chance(reply) for (reply,) in model.sample(some, Sampling(0, _VERDICT_TOKENS))
            ]
        else:
            with _LOCAL_LOCK:
                openings = model.openings(some, ["yes", "no"])
            for yes, no in openings:
                found.append(yes / (yes + no) if yes + no >= _LEAST_VERDICT_MASS else None)
    return found
