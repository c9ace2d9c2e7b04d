"""Finding the claim that states an answer's final answer, and what it states."""

import re
from collections.abc import Iterator, Sequence

from claimsieve.text.markup import spans, without_citations
from claimsieve.text.numbers import CALCULATOR, results, without_markers
from claimsieve.text.phrases import asserts_nothing
from claimsieve.text.units import QUANTITY, compound, is_quantity, stated

MAX_LENGTH = 500

_PLEASANTRIES = (
    "i hope",
    "hope ",
    "let ",
    "let's",
    "let’s",
    "feel free",
    "if you",
    "sure",
    "please",
)

_BOX = re.compile(r"\\(?:boxed|fbox|framebox)\s*(?:\{|(?<= )(?P<bare>[^\s${]+))")
_BRACE = re.compile(r"\\.|[{}]")
_BETWEEN_BOXES = re.compile(r"[\s$,;]*(?:\\[()]|\\text\{\s*|and|or|[\s$}]|\\quad|[a-z] ?=){0,12}")
_LAST_LINE = re.compile(r"(?:####|(?:^|(?<=\n)|(?<=\. ))A:)[ \t]*(?P<value>[^\n]{1,80})\Z")
_ANNOUNCEMENT = re.compile(
    r"""(?=[aArRcCbBfFoOlL答最<])
    (?: \b(?:answers?|(?:correct|right|best)\ (?:option|choice)|final\ result
          | antwort|r[ée]ponse|respuesta)
        (?: (?:\ (?:to|for)\ [^\n.:=]{1,60}?)? [*_]{0,2}
            \ (?:is|are|would\ be|must\ be|should\ be|ist|lautet|est|es)\b [*_]{0,2}\ ?:?
          | [*_]{0,2}\ ?[:：=] | (?<=final\ answer)[*_]{0,2}(?=[ \t]*(?:\n|\Z)) )
      | 答案(?:是|为|[:：])[:：]? | 答[:：] | <answer> )""",
    re.VERBOSE | re.IGNORECASE,
)
# Most claims announce nothing, and this says so many times faster than the full patterns.
_CUE = re.compile(
    "box|####|a:|answer|option|choice|final|antwort|ponse|respuesta|答|选|correct|right|best"
    "|choose|pick|select|go with"
)
_NO_VALUE = re.compile(
    r"(?:not|in?correct|correct|consistent|right|wrong|reasonable|valid|verified|confirmed|based"
    r"|as follows|below|above|unknown|unclear|the same|obtained|found|given|rounded|in the form"
    r"|complicated|it depends)\b",
    re.IGNORECASE,
)
_HEDGE = re.compile(r"(?:(?:therefore|thus|then|indeed|simply|about|approximately|that)\b,?\s*)+")
_STATEMENT_END = re.compile(r"(?<![A-Z])(?<!\b[A-Z][a-z])[.!]\s+(?=[A-Z])|\n|。|</answer>")
_EXPLANATION = re.compile(
    r",? (?:because|since|which|as it|as the)\b| [—–] |; | \([a-z]{2}|(?<=[a-z]{2}), or\b"
)
CHOICE = re.compile(
    r"(?:(?i:option|choice) )?"
    r"(?:\((?P<round>[A-Ja-j])\)(?![^\s.:,*])|\[?(?P<letter>[A-J])(?:[)\]]|[.:](?!\S| [A-Z]\.)|$))"
    r"[\s.:,*-]*(?P<words>.*)|(?i:option|choice) (?P<named>[A-J])\b.*"
)
_CHOSEN = re.compile(
    r"\b(?:(?:[Oo]ption|[Cc]hoice) )?\(?([A-J])\)?\** is (?:the )?(?:correct|right|best)\b(?! for)"
    r"|\b(?:choose|pick|select|go with) (?:option |choice )?\(?([A-J])\b(?! \w+s\b)|选\s*([A-J])"
)
_CHECK = re.compile(
    r"[\W_]*(?:(?:let's |let me |we can |to )?(?:double-)?(?:check|verif|confirm)|note\b|n\.b\.)",
    re.IGNORECASE,
)
CONCLUDES = re.compile(
    r"[\W_]*(?:(?:so|therefore|thus|hence|in total|in all|overall|in conclusion|altogether)\b"
    r"|所以|因此)[,，]?\s*",
    re.IGNORECASE,
)
_EQUALS = re.compile(r"(?<![<>!])=|≈|\\approx")
_ROOTS = re.compile(
    r"\b([a-z]) *=[^=,\n]{1,40}?(?:(?:,|,? +and|,? +or) +\1 *=[^=,\n]{1,40}?)+(?=\.?\s*$)"
)
_COPULA = re.compile(r" (?:is|are|equals|will be|would be) (?:approximately |about )?")
_CLAUSE = re.compile(r"\b(?:when|if|since|because|as|where|that|which|each)\b[^,]{0,30}$")
_NUMBERS = re.compile(r"-?[\d.]{1,20}(?:, -?[\d.]{1,20}){0,20},? (?:and|or) -?\d+(?:\.\d+)?")
_BOLD = re.compile(r"\*\*([^*\n]{1,80})\*\*(?!:)")
_CIRCUMSTANCE = re.compile(
    r"\b(?:in|on|after|for|over|per|during|within|all|the|from|by) \W?$", re.I
)
_CHINESE = re.compile(r"[\u4e00-\u9fff]")
REFUSAL = re.compile(r"\bI(?: am|'m)? (?:do not|don't|cannot|can't|not sure|unable|sorry)", re.I)
YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
_LEFT_BY_CITATION = re.compile(r"(?<! ) ++(?=[.,;!?。]|$)|(?<= ) ++")
_WORDS_IN_A_ROW = re.compile(r"\b[a-z]{2,} [a-z]{2,} [a-z]{2}|[a-z]{2} [a-z]{2,} \d", re.IGNORECASE)
_ASKS_FOR_A_VALUE = re.compile(
    r"\bhow (?:many|much|long|old|far|fast|tall|high|big|large|heavy|deep|wide|often)\b"
    r"|\b(?:calculate|compute|evaluate|solve|simplify|convert|determine)\b"
    r"|\bfind\b(?! (?:an?|me|some) )"
    r"|\bwhat\b[^.?]{0,40}\b(?:value|total|sum|number|price|cost|pay|time|year|age|percent\w*"
    r"|probability|area|length|distance|speed|average|difference|remainder|population|rate)\b"
    r"|\d ?[-+*/×÷^=] ?\d|多少|几|wie viele?|combien|cuánt",
    re.IGNORECASE,
)
_ASKS_FOR_A_NAME = re.compile(r"\b(?:who|when|where|which|what(?:'s| is| was))\b", re.IGNORECASE)
_SHORT_SENTENCE = 12
_WRAPPER = re.compile(
    r"\*\*(.+)\*\*|\*([^*]+)\*|`+([^`]+)`+|\$\$?([^$]+)\$\$?|\\\[(.+)\\\]|\\\(((?:(?!\\\)).)+)\\\)"
    r"""|\\(?:text|textbf|mathbf|mathrm)\{([^{}]*)\}|["“]([^"“”]+)["”]""",
    re.DOTALL,
)


def final_answer(texts: Sequence[str]) -> tuple[int, str] | None:
    """Find the position of the claim that states the final answer, and that answer.

    >>> final_answer(["3 * 6 = 18.", "So she makes $18 in 2 days.", "Hope this helps!"])
    (1, '18')
    """
    return announced_answer(texts) or _closing_answer([*map(_uncited, texts)])


def stated_answer(question: str, texts: Sequence[str]) -> tuple[int, str] | None:
    """Find the final answer, but only where the answer plainly gives one.

    `final_answer` also guesses, for a caller who knows that a short answer was asked for.

    >>> stated_answer("How do twins happen?", ["An egg splits.", "So it is over in 8 days."])
    >>> stated_answer("How long does it take?", ["An egg splits.", "So it is over in 8 days."])
    (1, '8 days')
    """
    if announced := announced_answer(texts):
        return announced
    texts = [*map(_uncited, texts)]
    closing = _closing_answer(texts)
    if not closing:
        return None
    position, value = closing
    is_bare = unwrapped(texts[position]) == value and len(value.split()) <= 3
    is_picked = value in ("Yes", "No", "True", "False") or bool(CHOICE.fullmatch(value))
    if is_bare or is_picked:
        return closing
    if re.search(r"\d", value) and not _WORDS_IN_A_ROW.search(value):
        working = " ".join(texts[max(0, position - 2) : position + 1])
        calculates = results(working) or (_EQUALS.search(working) and re.search(r"[\d^]", question))
        return closing if calculates or _ASKS_FOR_A_VALUE.search(question) else None
    is_one_sentence = sum(map(_matters, texts)) == 1 and len(value.split()) <= _SHORT_SENTENCE
    return closing if is_one_sentence and _ASKS_FOR_A_NAME.search(question) else None


def _uncited(text: str) -> str:
    blanked = without_citations(text)
    return text if blanked == text else _LEFT_BY_CITATION.sub("", blanked)


def announced_answer(texts: Sequence[str]) -> tuple[int, str] | None:
    """Find the last answer that is boxed, or follows "The answer is", "####" or the like."""
    texts = [*map(_uncited, texts)]
    for position in reversed(range(len(texts))):
        text = texts[position].rstrip()
        if not _CUE.search(text.lower()):
            continue
        line = _LAST_LINE.search(text, max(0, len(text) - 90))
        if line and not any(map(may_hold_answer, texts[position + 1 : position + 4])):
            value = _boxed(line["value"]) or unwrapped(line["value"])
            # Otherwise "#### Summary" would be an answer, and "#### Answer: 5" a long one.
            if not _ANNOUNCEMENT.search(line["value"]) and may_hold_answer(value):
                return position, stated(value)
        if value := _boxed(text):
            return position, value
        for announcement in reversed(list(_ANNOUNCEMENT.finditer(text))):
            place, rest = position, text[announcement.end() :][:MAX_LENGTH]
            if not rest.strip("*_ ") and position + 1 < len(texts):
                place, rest = position + 1, texts[position + 1][:MAX_LENGTH]
            if value := _announced(rest, texts[:place]):
                return place, value
        if picked := _CHOSEN.search(text):
            return position, picked[picked.lastindex or 0]
    return None


def chosen(choice: re.Match[str]) -> str:
    """Give the letter of a `CHOICE`."""
    return (choice["round"] or choice["letter"] or choice["named"]).upper()


def unwrapped(value: str) -> str:
    """Strip the emphasis, quotes, maths delimiters and full stop around a value."""
    while True:
        value = value.strip().rstrip(".。!,;").strip()
        if not (wrapper := _WRAPPER.fullmatch(value)):
            return value.replace("**", "").strip() if value.count("**") != 1 else value.strip("* ")
        value = wrapper[wrapper.lastindex or 0]


def _boxes(text: str) -> Iterator[tuple[int, int, str]]:
    for box in list(_BOX.finditer(text))[-20:]:
        if box["bare"]:
            yield *box.span(), box["bare"]
            continue
        depth = 1
        for brace in _BRACE.finditer(text, box.end(), box.end() + MAX_LENGTH):
            depth += (brace[0] == "{") - (brace[0] == "}")
            if not depth:
                yield box.start(), brace.end(), text[box.end() : brace.start()]
                break


def _boxed(text: str) -> str:
    """The last box, or the last few where they stand together as a list."""
    values: list[str] = []
    done = 0
    for start, end, value in _boxes(text) if "box" in text else ():
        if start < done or start - done > 40 or not _BETWEEN_BOXES.fullmatch(text, done, start):
            values = []
        values.append(unwrapped(value))
        done = end
    return ", ".join(dict.fromkeys(filter(None, values)))


def _announced(rest: str, earlier: Sequence[str]) -> str:
    rest = re.sub(r"^(?:\*\*(?=\s)|[\s:：>,])+", "", rest)
    first = next(spans(rest), None)
    if first and first.kind == "display":
        return _outcome(unwrapped(first.content))
    sentence = unwrapped(_STATEMENT_END.split(rest, 1)[0])
    hedge = _HEDGE.match(sentence)
    value = unwrapped(_EXPLANATION.split(sentence[hedge.end() if hedge else 0 :], 1)[0])
    if _NO_VALUE.match(value) or not any(map(str.isalnum, value)):
        return ""
    if choice := CHOICE.fullmatch(value):
        return chosen(choice)
    if is_quantity(value):
        return stated(value)
    # "Answer: She has 5 apples left" is a sentence. "The answer is Apollo 11" is a name.
    is_sentence = len(re.findall(r"\b[a-z]{2,} ", value + " ")) > 1 or _CHINESE.search(value)
    if is_sentence and not re.search(r"\d,? (?:and|or) \W?\d", value):
        return _result(value, earlier) or value
    return _outcome(value)


def _outcome(formula: str) -> str:
    """The 7 of "x = 3 + 4 = 7". An equation such as "y = 2x + 1" is itself the answer."""
    *before, last = _EQUALS.split(formula)
    is_equation = re.search(r"[,+^-]|\d[a-z]| (?:or|and) ", before[0]) if before else None
    is_list = re.search(r",| or | and ", "".join(before[1:]))
    if is_list or (is_equation and re.search("[a-z]", before[0])):
        return formula
    last = unwrapped(last)
    return stated(last) if is_quantity(last) else last if len(before) > 1 else formula


def _result(text: str, earlier: Sequence[str]) -> str:
    """The value that a sentence arrives at."""
    text = CALCULATOR.sub("", without_markers(text[-4 * MAX_LENGTH :]))
    for bold in reversed(_BOLD.findall(text)):
        if is_quantity(unwrapped(bold)):
            return stated(unwrapped(bold))
    if roots := _ROOTS.search(re.sub(r"\$|\\[()]", "", text)):
        return ", ".join(re.findall(r"= *(.+?) *(?:,| and | or |$)", roots[0]))
    if value := _predicate(text) or compound(text.rpartition("=")[2]):
        return value
    found = list(QUANTITY.finditer(text))
    formulas = [span for span in spans(text) if span.kind != "text"]
    if formulas and (not found or found[-1].start() < formulas[-1].end):
        formula = formulas[-1].content
        if (found or _EQUALS.search(formula)) and not re.search(r"^\d.* [a-z]{3}", formula):
            return _outcome(unwrapped(formula))
    if formulas and QUANTITY.search(text, formulas[-1].end) and "=" in formulas[-1].content:
        return _result(text[formulas[-1].end :], [*earlier[-2:], formulas[-1].content])
    if equals := list(_EQUALS.finditer(text)):
        side = re.split(r",? [a-z]{2,}\b|\.\s|\n", text[equals[-1].end() :].lstrip(), maxsplit=1)[0]
        if side and not is_quantity(unwrapped(side)) and re.search(r"[-+*/^√π(\\]", side):
            return unwrapped(side)
        found = [quantity for quantity in found if quantity.start() >= equals[-1].end()] or found
        # "= 13, so each of the 4 gets 13" ends on its result; "= 13 for 4 people" does not.
        if len(found) > 1 and not re.search(r"\b(?:so|thus|therefore)\b", text[found[0].end() :]):
            found = found[:1]
    if len(found) > 1:
        reached = _last_result(earlier)
        repeated = [quantity for quantity in found if quantity["number"] == reached]
        main = [q for q in found if not _CIRCUMSTANCE.search(text[: q.start()][-9:])]
        found = repeated or main or found
    return stated(found[-1][0]) if found else ""


def _predicate(text: str) -> str:
    """The value, list or plain formula with which "… is" or "… are" ends a sentence."""
    *subject, value = _COPULA.split(text)
    if not subject or _CLAUSE.search(subject[-1]) or "=" in value or not re.search(r"\d", value):
        return ""
    value = unwrapped(value)
    if is_quantity(value):
        return stated(value)
    if listed := _NUMBERS.match(value):
        return listed[0]
    return "" if re.search(r"\$|\\[(\[]|(?<![\\a-z])(?!sqrt)[a-z]{3}|\n", value) else value


def _last_result(texts: Sequence[str]) -> str | None:
    for text in reversed(texts[-3:]):
        *before, last = _EQUALS.split(CALCULATOR.sub("", text))
        if before and (quantity := QUANTITY.search(last)):
            return quantity["number"]
    return None


def _closing_answer(texts: Sequence[str]) -> tuple[int, str] | None:
    """What the last claim that matters arrives at. Plain prose arrives at nothing."""
    places = list(range(len(texts)))
    while places and not _matters(texts[places[-1]]):
        places.pop()
    # What opens a longer answer does not decide where its result stands.
    if len(places) < 4:
        places = [place for place in places if place == places[-1] or _matters(texts[place])]
    if not places:
        return None
    opening = unwrapped(texts[places[0]][:MAX_LENGTH])
    choices = sum(bool(CHOICE.match(text.lstrip("*- "))) for text in texts)
    for place in (places[-1], places[0]) if choices == 1 else ():
        if choice := CHOICE.fullmatch(unwrapped(texts[place][:MAX_LENGTH])):
            return place, chosen(choice)
    if verdict := re.match(r"(Yes|No|True|False)(?:[,.!:]|$)", opening):
        return places[0], verdict[1]
    calculates = any(_EQUALS.search(text) for text in texts)
    is_sentence = re.search(r"\b[a-z]{2,} |[\u4e00-\u9fff]", opening)
    if len(places) == 1 and not calculates and not is_sentence:
        return places[0], stated(opening)
    # A remark with no number may follow the result.
    for place in reversed(places[-2:] if calculates else places[-1:]):
        text, concludes = texts[place], CONCLUDES.match(texts[place])
        value = _result(text, texts[:place])
        if YEAR.fullmatch(value) and not calculates and f" in {value}" in text:
            value = ""
        if value and (calculates or concludes or len(places) == 1):
            return place, value
        counts = sum(bool(re.search(r"\d", texts[other])) for other in places)
        if value and not YEAR.fullmatch(value) and 3 * counts >= 2 * len(places):
            return place, value
        if (concludes or len(places) == 1) and len(text) <= MAX_LENGTH:
            return place, unwrapped(text[concludes.end() if concludes else 0 :])
    return None


def _matters(text: str) -> bool:
    return not (_CHECK.match(text) or REFUSAL.search(text)) and may_hold_answer(text)


def may_hold_answer(text: str) -> bool:
    """Say whether to look for a final answer in a claim. A question or a pleasantry holds none."""
    words = without_citations(text).strip("*_#: \r\n")
    if not any(map(str.isalnum, words)) or asserts_nothing([words])[0]:
        return False
    has_figure = any(map(str.isdigit, without_markers(words)))
    leads_on = text.rstrip("*_ ").endswith(("?", "？", ":", "："))
    return has_figure or not (leads_on or words.casefold().startswith(_PLEASANTRIES))
