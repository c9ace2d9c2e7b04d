"""What a method is, and all that it may know beyond its training answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from claimsieve.features.providers import Provider
from claimsieve.features.table import name_among
from claimsieve.scorers.examples import Examples
from claimsieve.scorers.saved import Scorer
from claimsieve.spec import FitSpec

RELAXED = ("dcf-paper", "dcf", "dcf-direct")
# One scorer trained over this band serves the whole slider, so kept sets only grow with α.
ALPHA_BAND = (0.03, 0.05, 0.1, 0.15, 0.2)
# How much an answer that is not left empty counts, against the share of true claims kept.
_ANSWER_REWARDS = {"claims": 0.0, "answers": 1.0}
_LEAST_ANSWER_REWARD = 0.15


@dataclass(frozen=True)
class Setup:
    """The settings of a fit, and the shape of its data. No label's value is part of it."""

    spec: FitSpec
    # The α that the scorer should do well at.
    alphas: Sequence[float] = ALPHA_BAND
    # How many questions are labelled, or would be.
    question_count: int = 0
    # Their hashes, so that a shipped scorer can tell which it has seen.
    questions: frozenset[str] = frozenset()
    # Each feature that may be used, with its annotator.
    families: Mapping[str, str] = field(default_factory=dict)
    # The records of those annotators. Only the user's own ones need be here.
    providers: Sequence[Provider] = ()
    # Most labels are about final answers, and do not say which step went wrong.
    final_only: bool = False
    # Told of each `step` of training, with its `loss` and its retention: under `validation`, or
    # under `training` for a method that sets no answers aside.
    on_step: Callable[[dict[str, float]], None] | None = None

    @classmethod
    def of(cls, examples: Examples, spec: FitSpec, alphas: Sequence[float] = ALPHA_BAND) -> "Setup":
        """`examples` must hold only the features that the settings allow."""
        return cls(
            spec=spec,
            alphas=alphas,
            question_count=len(set(examples.questions.tolist())),
            questions=frozenset(examples.question_hashes.tolist()),
            families=examples.table.families,
            providers=examples.table.providers,
            final_only=2 * int(examples.final_only.sum()) > len(examples),
        )

    @property
    def answer_reward(self) -> float:
        return _ANSWER_REWARDS[self.spec.goal]

    @property
    def least_answer_reward(self) -> float:
        """For scorers that look ahead: even when claims are the goal, an empty answer is a loss."""
        return max(self.answer_reward, _LEAST_ANSWER_REWARD)

    def name_of(self, family: str, feature: str) -> str | None:
        return name_among(self.families, family, feature)


@dataclass(frozen=True)
class Method:
    """A way to make a scorer.

    `title` is its plain name, and `about` one sentence for a reader who is no statistician.
    `learns` says whether it needs a training part. If not, all labelled questions calibrate.
    `seen` gives the questions that it was trained on before it shipped. They never calibrate.
    """

    name: str
    title: str
    about: str
    colour: str
    train: Callable[[Examples, Setup], Scorer]
    learns: Callable[[Setup], bool] = lambda _: True
    seen: Callable[[Setup], frozenset[str]] = lambda _: frozenset()
    is_slow: bool = False
