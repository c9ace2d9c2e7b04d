"""Small filters that keep a right sum and drop a wrong one."""

import random
import re
import warnings
from dataclasses import replace

import claimsieve as cs
from claimsieve.data.answers import Answer, with_labelling, with_labels, with_origin

QUESTION = "How many pears are in the two new boxes?"
KEPT, DROPPED = "The first box has 3 + 4 = 7 pears.", "So both hold 7 + 5 = 19 zebras."
TEXT = f"{KEPT} {DROPPED}"

SYSTEM = "Answer from the context only.\n\nContext:\n{}"
HOURS = "When is the Maple library open?"
PASSAGE = "The Maple library opens at 9 on weekdays. The library closes at 17 on weekdays."
OPENS, CLOSES = "The Maple library opens at 9 on weekdays.", "The library closes at 17 on weekdays."
INVENTED = "Zebras roam freely among visitors."
GROUNDED = f"{OPENS} {INVENTED} {CLOSES}"
GROUNDED_SHOWN = f"{OPENS} [unverified: {INVENTED}] {CLOSES}"


def rag_log(count=60, before=""):
    """Logged requests of a RAG application, each with one sentence that its passage lacks."""
    records = []
    for number in range(count):
        opens = f"The Maple library {number} opens at {number % 5 + 6} on weekdays."
        invented = "Parrots sing loudly beside readers."
        messages = [
            {"role": "system", "content": SYSTEM.format(f"{opens} {CLOSES}")},
            {"role": "user", "content": f"When is the Maple library {number} open?"},
        ]
        text = f"{before}{opens} {invented} {CLOSES}"
        reply = {"role": "assistant", "content": text}
        records.append(
            {
                "request": {"model": "writer", "messages": messages},
                "response": {"model": "writer", "choices": [{"message": reply}]},
            }
        )
    return [with_labels(each, [True, False, True], "checker-labelled") for each in cs.load(records)]


def sums(count=60, samples=0, origin=None, **fields):
    rng, answers = random.Random(0), []
    for number in range(count):
        a, b, c = (rng.randint(2, 9) for _ in range(3))
        is_right = number % 4 > 0
        opening = f"The first box has {a} + {b} = {a + b} pears. So both hold {a + b} + {c} ="
        right, wrong = (f"{opening} {a + b + c + slip} pears." for slip in (0, 40))
        question = f"How many pears are in the two new boxes of shop {number}?"
        # A copy of the answer is no evidence, so the samples have their own words.
        sample = f"One box gives {a} + {b} = {a + b}. Adding makes {a + b} + {c} = {a + b + c}."
        answer = Answer.from_text(question, right if is_right else wrong, [sample] * samples)
        answer = with_labelling(replace(answer, **fields), samples=(True,) * samples)
        answer = with_origin(answer, generation=origin)
        answers.append(with_labels(answer, [True, is_right], "checker-labelled"))
    return answers


@cs.annotator
def largest_number(answer):
    """A user's own annotator."""
    return [max(map(int, re.findall(r"\d+", text))) for text in answer.texts]


def as_one_claim(answer):
    """The same text as a given claim, which today's rules would cut in two."""
    return Answer(answer.question, (cs.Claim(answer.text, (), answer.is_error_free),))


def saved(folder, answers, method="trust:number_support", alpha=0.2, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cs.fit(answers, alpha, method=method, **options).save(folder / "filter.json")
    return folder / "filter.json"
