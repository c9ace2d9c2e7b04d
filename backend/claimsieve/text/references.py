"""Whether an answer ends on the reference answer. No verdict is better than a wrong one."""

import json
import re
from functools import lru_cache

from claimsieve.text.conclusions import (
    CHOICE,
    CONCLUDES,
    REFUSAL,
    YEAR,
    announced_answer,
    chosen,
    final_answer,
    may_hold_answer,
    unwrapped,
)
from claimsieve.text.equivalence import (
    VERDICTS,
    agreed,
    folded,
    is_moment,
    is_words,
    same_moment,
    same_value,
    same_words,
    without_latex_words,
)
from claimsieve.text.markup import without_citations
from claimsieve.text.numbers import CALCULATOR, mentioned, numbers, results, without_markers
from claimsieve.text.reasoning import without_reasoning
from claimsieve.text.splitting import split_claims
from claimsieve.text.units import QUANTITY, read_quantity, stated
from claimsieve.text.words import terms

# A longer reference is an explanation, which can be put in many other words.
MAX_WORDS = 8

_PLAIN_ENDING = re.compile(r"(?:A:|####) ?(-?\d{1,15})")
_NEXT_QUESTION = re.compile(
    r"\n[\s#*\[]{0,20}(?:Q|Question|Problem|Exercise|Instruction|User|Human)"
    r"(?: ?\d{0,3}[*\]]{0,2}[:\]]| \d{1,3}\.)"
)
_STATISTIC = re.compile(
    r"(?<=\S)[\s(\[*_-]+(?:(?:my|answer|total) )?(?:confidence|certainty|tokens?)"
    r"(?: (?:level|score|used|count|in \w+ answer))?"
    r"[*_]{0,2} ?[:=][*_ ]{0,4}[\d./]{1,9} ?%?[)\]*_.]{0,3}\Z",
    re.IGNORECASE,
)
# One clause that ends on its value, as in "Half of 1.5 is 3/4."
_PREDICATE = re.compile(r"(?:(?!, | and | but | while ).){1,200} (?:is|are) \W?[\d.,/]+\W*")
_RELATION = re.compile(r"[=<>≤≥]|\\[lg]eq?\b")
_ANSWER_KEYS = ("finalanswer", "answer", "result")
_OPTION = re.compile(r"(?:^|(?<=\s))\(?([A-J])[.):]\s+(.+?)(?=,?\s+\(?[A-J][.):]\s|\s*$)", re.M)
_LETTER = r"(?:[Oo]ption )?[(*]{0,3}\b[A-J]\b[)*]{0,3}"
_LETTERS = re.compile(rf"{_LETTER}(?:(?:,? (?:or|and|&) |, ?|/){_LETTER}(?! [a-z]{{3}})){{1,9}}")
_ANOTHER_LETTER = re.compile(rf"\b(?:or|and|also|maybe|possibly|perhaps)(?: be)? (?!I\b){_LETTER}")
_ENDS_ON_LETTER = re.compile(r"\b(?:is|it's|be) \(?([A-J])\)?$")
_PROSE = re.compile(
    r"(?<![\\\w])(?!sqrt|sin|cos|tan|log|ln|pi|[xyz]{2}\b)[A-Za-z']{2,}\b[,:]?|[.;:]\s|\n"
)
_WORDS_AFTER = re.compile(
    r"(?: per |/)(?:hour|day|week|month|year)\b"
    r"|(?: (?!(?:in|on|at|of|for|to|by|a|an|the|and|or|per|each|left|more|so|now|altogether)\b)"
    r"[^\W\d_]{2,}){0,2}"
)
_ONLY_A_BOUND = re.compile(
    r"(?:(?:not|n't|\bnever)(?: be| have| has)?|\bat (?:least|most)"
    r"|\b(?:is|was|be|has|are) (?:over|under|(?:less|more|greater|fewer) than))\W{1,4}$",
    re.I,
)
_DENIES = re.compile(r"\b(?:not|neither|nor|wrong|incorrect)\b|n't")
# Markdown would read the 42 of "42. It is…" as the number of an item.
_OPENING_NUMBER = re.compile(r"\A((?!1\.)\d+)\. (?!.*\n\s*\d+\. )", re.DOTALL)
_TAKEN_BACK = re.compile(
    r"\b(?:wait|oops|correction|(?:that|this)(?: is|'s| was) (?:wrong|incorrect))\b.{0,80}\d", re.I
)


def is_right(text: str, reference: str, question: str = "") -> bool | None:
    """Compare an answer's final answer with the reference. None if either cannot be read for sure.

    The question lends its options, and tells which of several numbers is the answer.

    >>> is_right("Half of 1.5 is 3/4.", "0.75"), is_right("A: 26", "9 * 2 = 18 #### 18")
    (True, False)
    """
    expected = reference_answer(reference)
    text = _reply(text)
    if not expected or not text:
        return None
    # Where the reference is an interval or a list, so may be what looks like a citation.
    if "[" not in expected:
        text = without_citations(text).strip()
    verdicts = {_judged(text, expected, question)}
    # After a question of its own, the model may be answering that, or correcting itself.
    earlier = text.rpartition("?")[0].rpartition("\n")[0].rstrip()
    if earlier and announced_answer(split_claims(earlier)):
        verdicts.add(_judged(earlier, expected, question))
    return agreed(verdicts)


def _judged(text: str, expected: str, question: str) -> bool | None:
    if plain := _PLAIN_ENDING.fullmatch(text.rpartition("\n")[2]):
        return _same(plain[1], expected, question)
    claims = split_claims(text.replace(" equals ", " = "))
    announced = announced_answer(claims)
    if not announced and REFUSAL.search(text):
        return None
    if is_moment(expected):
        verdict = same_moment(claims[announced[0]] if announced else text, expected, question)
        if verdict is not None or not announced:
            return verdict
    if announced:
        return _verdict(claims, *announced, expected, question)
    return _unannounced(claims, expected, question)


@lru_cache(maxsize=64)
def reference_answer(reference: str) -> str | None:
    """Give the reference itself, or the final answer of one that is a worked solution."""
    value = unwrapped(reference)
    if read_quantity(value) or CHOICE.fullmatch(value) or is_moment(value):
        return value
    claims = split_claims(reference)
    found = announced_answer(claims)
    is_sentence = len(re.findall(r"\b[a-z]{2,} ", without_latex_words(value))) > 1
    if not found and (len(claims) > 1 or (is_sentence and re.search(r"\d", value))):
        found = final_answer(claims)
    if found:
        return _as_written(found[1], claims[found[0]])
    return value if not is_words(value) or len(value.split()) <= MAX_WORDS else None


def _reply(text: str) -> str:
    """Keep what replies to the question: no thinking, statistics, or questions that run on."""
    text = _OPENING_NUMBER.sub(r"\1\n\n", without_reasoning(text).strip())
    runs_on = _NEXT_QUESTION.search(text)
    before = text[: runs_on.start()].rstrip() if runs_on else ""
    if before and (numbers(before) or announced_answer(split_claims(before))):
        text = before
    for _ in range(3):
        if statistic := _STATISTIC.search(text, max(len(text) - 80, 0)):
            text = text[: statistic.start()]
    fenced = re.sub(r"\A```(?:json)?|```\Z", "", text).strip()
    if not re.match(r'\{\s*"', fenced):
        return text
    try:
        fields = {re.sub(r"[\W_]", "", key.lower()): v for key, v in json.loads(fenced).items()}
    except (ValueError, RecursionError):
        return ""
    answer = next((fields[key] for key in _ANSWER_KEYS if key in fields), None)
    return f"Answer: {answer}" if isinstance(answer, str | int | float) else ""


def _unannounced(claims: list[str], expected: str, question: str) -> bool | None:
    said = list(filter(may_hold_answer, claims))
    found = final_answer(claims)
    is_choice = CHOICE.fullmatch(expected) or _LETTERS.fullmatch(expected)
    picks_option = found and CHOICE.fullmatch(found[1])
    if said and is_words(expected) and not (is_choice or picks_option):
        return _says(said, claims[found[0]] if found else said[0], expected)
    if said and read_quantity(expected) and read_quantity(unwrapped(said[0])):
        return _same(unwrapped(said[0]), expected, question)  # What follows only explains it.
    if not found and said and not is_choice and (opening := final_answer(said[:1])):
        found = claims.index(said[0]), opening[1]
    if not found:
        return None
    position, value = found
    verdict = _verdict(claims, position, value, expected, question)
    if verdict is None or not read_quantity(expected):
        return verdict
    others = claims[:position] + claims[position + 1 :]
    if _is_the_conclusion(claims, position, value, question):
        # The answer may still have come first, with a calculation of something else after it.
        others = [claim for claim in others[:1] if not verdict and "=" not in claim]
    rivals = _new_numbers(" ".join(others), question, value, expected)
    return agreed({verdict, *(same_value(rival, expected) for rival in rivals)})


def _says(claims: list[str], conclusion: str, expected: str) -> bool | None:
    """With no announcement, words answer a question in the conclusion, or else at the start."""
    verdict = same_words(conclusion, expected)
    if verdict is not False or folded(expected).strip() in VERDICTS:
        return verdict
    return None if folded(expected) in folded(" ".join(claims)) else False


def _is_a_result(claims: list[str], value: str) -> bool:
    """Whether the last calculation, or the last box, arrives at this number."""
    reached = [found for claim in claims for found in results(CALCULATOR.sub("", claim))]
    return bool(reached) and reached[-1] in numbers(value)


def _is_the_conclusion(claims: list[str], position: int, value: str, question: str) -> bool:
    """Whether the claim ends the working, or else speaks of the question more than any other."""
    if CONCLUDES.match(claims[position]) or "=" in claims[position] or _is_a_result(claims, value):
        return True
    shared = [len(terms(claim) & terms(question)) for claim in claims]
    others = [n for place, n in enumerate(shared) if place != position and numbers(claims[place])]
    return shared[position] > max(others, default=-1)


def _new_numbers(text: str, known: str, value: str, expected: str) -> list[str]:
    """The amounts in the text that might be the answer instead of `value`."""
    taken = mentioned(known) | set(numbers(value))
    found = (amount[0] for amount in QUANTITY.finditer(without_markers(text)))
    amounts = [amount for amount in found if not taken.issuperset(numbers(amount))]
    return [amount for amount in amounts if YEAR.fullmatch(expected) or not YEAR.fullmatch(amount)]


def _verdict(
    claims: list[str], position: int, value: str, expected: str, question: str
) -> bool | None:
    """Judge the value that was found in a claim, in the light of the rest of that claim."""
    claim = claims[position]
    if _is_unsettled(claims, position, value):
        return None
    # What stands before the word "answer" is working.
    statement = re.split(r"(?i:\banswer\b)|####|\bA:|\\boxed", claim)[-1]
    letters = _LETTERS.search(statement)
    if _LETTERS.fullmatch(expected) or CHOICE.fullmatch(expected) or CHOICE.fullmatch(value):
        if letters:
            return _same_letters(letters[0], expected)
        if _ANOTHER_LETTER.search(statement) or (statement == claim and _DENIES.search(claim)):
            return None
    if _RELATION.search(expected) and not _RELATION.search(value):
        value = _equation(statement, expected) or value
    verdict = _same(_as_written(value, claim), expected, question)
    if verdict is None or not read_quantity(value) or not read_quantity(expected):
        return verdict
    is_announced = statement != claim and numbers(statement)[:1] == numbers(value)[:1]
    is_worked_out = "=" in claim or _is_a_result(claims[:position], value)
    if is_announced or is_worked_out or _PREDICATE.fullmatch(claim):
        return verdict
    known = " ".join([question, *claims[:position]]) if verdict else ""
    rivals = _new_numbers(statement, known, value, expected)
    return agreed({verdict, *(same_value(rival, expected) for rival in rivals)})


def _is_unsettled(claims: list[str], position: int, value: str) -> bool:
    """Whether a number is only denied or given as a bound, or is taken back afterwards."""
    number = re.search(r"\d[\d.,]*", value)
    if not number:
        return False
    digits = number[0].replace(",", "").rstrip(".")
    before = claims[position].replace(",", "").rpartition(digits)[0]
    after = " ".join(claims[position + 1 :])
    return bool(_ONLY_A_BOUND.search(before) or _TAKEN_BACK.search(after))


def _as_written(value: str, claim: str) -> str:
    """Give an amount back the currency sign and the nouns or the rate that it has in its claim."""
    for amount in reversed(list(QUANTITY.finditer(claim))):
        if stated(amount[0]) == value:
            words = _WORDS_AFTER.match(claim, amount.end())
            written = amount[0] + (words[0] if words else "")
            return written if read_quantity(written) else amount[0]
    return value


def _equation(statement: str, expected: str) -> str:
    """Find the whole of a relation that stands in prose, where the reference is one too."""
    if re.fullmatch(r"[a-z] ?= ?[-\d./]+", expected):
        return ""
    formulas = [part for part in _PROSE.split(statement) if _RELATION.search(part)]
    return unwrapped(formulas[-1]) if formulas else ""


def _same_letters(given: str, expected: str) -> bool | None:
    """Several options are right only as all of those that the reference names."""
    if not _LETTERS.fullmatch(expected):
        return False if CHOICE.fullmatch(expected) else None
    ours, theirs = (set(re.findall(r"\b[A-J]\b", each)) for each in (given, expected))
    return ours == theirs and " or " not in given


def _same(given: str, expected: str, question: str) -> bool | None:
    """Compare by value, with the question's options to join letters and words."""
    if given == expected:
        return True
    options = dict(_OPTION.findall(question[-5000:]))
    is_one_letter = len(options) > 1 and len(expected) == 1
    choice = CHOICE.fullmatch(expected.upper() if is_one_letter else expected)
    if choice:
        return _same_choice(given, choice, options)
    picked = CHOICE.fullmatch(given)
    if picked and (options or read_quantity(expected) or is_words(expected)):
        given = unwrapped(options.get(chosen(picked)) or picked["words"] or "")
    if YEAR.fullmatch(expected) and len(years := re.findall(r"\bin (\d{4})\b", given)) == 1:
        return years == [expected]
    return same_value(given, expected) if given else None


def _same_choice(given: str, choice: re.Match[str], options: dict[str, str]) -> bool | None:
    if picked := CHOICE.fullmatch(given.upper() if len(given) == 1 else given):
        return chosen(picked) == chosen(choice)
    if letter := _ENDS_ON_LETTER.search(given):
        return letter[1] == chosen(choice)
    if not options and choice["words"]:
        options = {chosen(choice): choice["words"]}
    named = [letter for letter, words in options.items() if same_value(given, unwrapped(words))]
    return named == [chosen(choice)] if len(named) == 1 else None
