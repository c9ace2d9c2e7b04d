"""Everything that ClaimSieve says to a model."""

from collections.abc import Sequence

from claimsieve.errors import ClaimSieveError

ANSWER = "{question}\nThink step by step in a few short sentences."


def answer_prompt(template: str, question: str) -> str:
    if "{question}" not in template:
        raise ClaimSieveError("The prompt must contain {question}.")
    return template.replace("{question}", question)


def structure_prompt(question: str, text: str) -> str:
    return (
        "Divide the answer below into steps that each make one claim. Copy its text exactly and "
        "in order, leaving nothing out. Keep a heading or lead-in with the step that it "
        'introduces. Steps are numbered from 0, and "parents" lists the earlier steps whose '
        "results a step uses.\n"
        "Reply with JSON only, like this:\n"
        '[{"text": "Ann has 3 bags of 4 pears, so 12 pears.", "parents": []}, '
        '{"text": "Bo has 5 pears.", "parents": []}, '
        '{"text": "Together they have 17.", "parents": [0, 1]}]\n\n'
        f"Question:\n{question}\n\nAnswer:\n{text}"
    )


def judge_prompt(question: str, reference: str, steps: Sequence[str]) -> str:
    listed = "\n".join(f"Step {n}: {' '.join(step.split())}" for n, step in enumerate(steps, 1))
    return (
        "Check each step of an attempt against a reference answer, which is correct.\n\n"
        f"Question:\n{question}\n\nReference answer:\n{reference}\n\nAttempt:\n{listed}\n\n"
        "A step is true if all that it states is correct, even by another route than the "
        "reference's. It is false if it states anything wrong, and unknown if you cannot tell. "
        "Reason briefly. Then end with one line for each step, holding only its number, a colon "
        "and one word: true, false or unknown."
    )
