"""How surprised a language model is by a claim."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from claimsieve.data.origin import ModelId
from claimsieve.errors import ClaimSieveError
from claimsieve.features.interface import Evidence, LanguageModelAnnotator, Row
from claimsieve.models.interface import Likelihoods
from claimsieve.text.numbers import without_markers

DESCRIPTIONS = {
    "lm_mean_logprob": "The mean log-probability of its tokens.",
    "lm_min_logprob": "The log-probability of its least likely token.",
    "lm_surprise": "How surprised the model is by all of its tokens together (log).",
    "lm_entropy": "How unsure the model is of the next token, on average (entropy).",
    "lm_regret": "The furthest that one of its tokens falls behind the model's favourite.",
    "lm_digit_logprob": "The mean log-probability of its digits.",
    "lm_digit_min_logprob": "The log-probability of its least likely digit.",
    "lm_digit_surprise": "How surprised the model is by all of its digits together (log).",
    "lm_digit_entropy": "How unsure the model is at its hardest digit (entropy).",
    "lm_digit_regret": "The furthest that one of its digits falls behind the model's favourite.",
    "lm_maths_regret": "The same gap, at operators and the numbers that follow them.",
    "lm_answer_logprob": "The mean log-probability of the whole answer's tokens.",
    "lm_answer_entropy": "How unsure the model is over the whole answer (entropy).",
    "lm_answer_digit_logprob": "The mean log-probability of the whole answer's digits.",
    "lm_answer_digit_entropy": "How unsure the model is at the whole answer's digits (entropy).",
}
_OPERATORS = ("+", "-", "*", "/", "×", "÷")


def _mean(values: NDArray[np.float64]) -> float:
    return float(values.sum()) / max(len(values), 1)


def _is_maths(text: str, start: int, end: int) -> bool:
    """Say whether a token is an operator, or a part of the number that follows one."""
    token = text[start:end]
    if not any(map(str.isdigit, token)):
        return token.strip() in _OPERATORS
    before = text[max(0, end - 20) : end].rstrip("0123456789.,$\\ ")
    return before.endswith(("=", *_OPERATORS))


def rescoring_rows(
    text: str, bounds: Sequence[tuple[int, int]], tokens: Likelihoods
) -> list[dict[str, float]]:
    """One row for each claim. A claim with no digits has no surprise at digits: those are 0."""
    ends = np.array(tokens.ends, dtype=int)
    logprob = np.array(tokens.logprobs)
    entropy = np.array(tokens.entropies)
    regret = np.array(tokens.best_logprobs) - logprob
    plain = without_markers(text)
    bounds_of_tokens = list(pairwise([0, *tokens.ends]))
    is_digit = np.array([any(map(str.isdigit, plain[a:b])) for a, b in bounds_of_tokens], bool)
    is_maths = np.array([_is_maths(plain, a, b) for a, b in bounds_of_tokens], bool)
    whole = {
        "lm_answer_logprob": _mean(logprob),
        "lm_answer_entropy": _mean(entropy),
        "lm_answer_digit_logprob": _mean(logprob[is_digit]),
        "lm_answer_digit_entropy": _mean(entropy[is_digit]),
    }
    rows = []
    for start, end in bounds:
        inside = (ends > start) & (ends <= end)
        digits = inside & is_digit
        row = {
            "lm_mean_logprob": _mean(logprob[inside]),
            "lm_min_logprob": logprob[inside].min(initial=0),
            "lm_surprise": np.log1p(-logprob[inside].sum()),
            "lm_entropy": _mean(entropy[inside]),
            "lm_regret": regret[inside].max(initial=0),
            "lm_digit_logprob": _mean(logprob[digits]),
            "lm_digit_min_logprob": logprob[digits].min(initial=0),
            "lm_digit_surprise": np.log1p(-logprob[digits].sum()),
            "lm_digit_entropy": entropy[digits].max(initial=0),
            "lm_digit_regret": regret[digits].max(initial=0),
            "lm_maths_regret": regret[inside & is_maths].max(initial=0),
        }
        rows.append({name: round(float(value), 2) for name, value in (row | whole).items()})
    return rows


class Rescoring(LanguageModelAnnotator):
    name = "rescoring"
    purpose = "Measures a language model's surprise at each claim."
    is_known_by_names = True
    descriptions = DESCRIPTIONS

    @classmethod
    def like(cls, model: ModelId, server: str | None = None) -> Self | None:
        """A server gives log-probabilities only as it writes."""
        return super().like(model)

    def compute(self, batch: Sequence[Evidence]) -> Iterable[Iterable[Row]]:
        found = self.language_model.likelihoods([(each.question, each.layout[0]) for each in batch])
        for evidence, tokens in zip(batch, found, strict=True):
            if tokens is None:
                raise ClaimSieveError(f"{self.model} cannot rescore given text. Use a local model.")
            yield rescoring_rows(*evidence.layout, tokens)
