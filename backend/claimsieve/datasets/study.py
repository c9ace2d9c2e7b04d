"""The study that labels itself: answer word problems, and check each claim by what they know."""

from collections.abc import Iterator
from dataclasses import replace

from claimsieve.data.answers import Answer, with_labelling, with_labels, with_origin
from claimsieve.data.variants import candidates
from claimsieve.datasets.generation import write_answers
from claimsieve.datasets.word_problems import Problem, draw_problem
from claimsieve.models.interface import LanguageModel, Sampling
from claimsieve.text.numbers import numbers, results
from claimsieve.text.slips.notation import without_markup
from claimsieve.text.slips.review import review
from claimsieve.text.slips.statements import statements

CHECKER_LABELLED = "a program (checker-labelled)"


def _outcome(text: str) -> float | None:
    stated = results(text) or numbers(text)
    return stated[-1] if stated else None


def _only_adds_givens(text: str, strangers: set[float], givens: set[float]) -> bool:
    """Whether the stray numbers are totals of given ones, which may be true though unused."""
    totals = set()
    for chain in statements(without_markup(text)):
        for side in chain[:-1]:
            terms = [number.value for number in side.numbers]
            if side.operations == {"+"} and set(map(float, terms)) <= givens:
                totals.add(float(sum(terms)))
    return strangers <= totals


def check(answer: Answer, problem: Problem) -> Answer:
    """Label a claim true if its numbers belong to a correct solution and its arithmetic holds."""
    givens, result = set(map(float, problem.givens)), float(problem.result)
    known = givens | {0.0, 1.0} | set(map(float, [*problem.steps, *problem.detours]))
    texts = [claim.text for claim in answer.claims]
    closing = next((text for text in reversed(texts) if numbers(text)), "")
    solved = _outcome(closing) == result or (not results(closing) and result in numbers(closing))
    wrong_result = None if solved or answer.origin.truncated else _outcome(closing)

    def verdict(text: str) -> bool | None:
        # These problems need only plain arithmetic, so a result that looks wrong is wrong.
        if review("", [text])[0].has_wrong_result:
            return False
        presents_it = text == closing or wrong_result not in givens
        if wrong_result is not None and _outcome(text) == wrong_result and presents_it:
            return False
        if strangers := set(numbers(text)) - known:
            # An answer that ends well may have taken a route that the generator did not foresee.
            return None if solved or _only_adds_givens(text, strangers, givens) else False
        return True

    labels = [verdict(text) for text in texts]
    for position, text in enumerate(texts):
        # Words alone cannot be checked, and may be the plan that the next claim goes wrong by.
        if not numbers(text) and labels[position + 1 : position + 2] == [False]:
            labels[position] = None
    if labels and not closing:
        labels = [*[None] * (len(labels) - 1), False]
    elif labels and all(label is None for label in labels):
        # With no label at all the answer would be left out, and only doubtful ones would be.
        labels[-1] = False
    return with_labels(answer, labels, CHECKER_LABELLED)


def labelled(answer: Answer, problem: Problem) -> Answer:
    """Label the claims of an answer and of its samples, and add the right final answer."""
    _, *samples = candidates(answer)
    labels = (tuple(claim.label for claim in check(each, problem).claims) for each in samples)
    return with_labelling(
        replace(check(answer, problem), reference=str(problem.result)), samples=tuple(labels)
    )


def run_study(
    model: LanguageModel, count: int, sampling: Sampling, prompt: str, batch_size: int, command: str
) -> Iterator[Answer]:
    """Yield labelled answers. The model sees only the question, and is scored before labelling."""
    problems = [draw_problem(sampling.seed, number) for number in range(count)]
    answers = write_answers((p.question for p in problems), model, sampling, prompt, batch_size)
    for problem, answer in zip(problems, answers, strict=True):
        origin = answer.origin.generation and answer.origin.generation.model_copy(
            update={"command": command}
        )
        yield labelled(with_origin(replace(answer, id=problem.id), generation=origin), problem)
