"""The stages that every answer goes through before a threshold meets it: read, annotate, score.

The guarantee holds only if a new answer is treated as the calibration answers were. So a fit, its
second fit on raw text and the finished filter all call this one object.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from claimsieve.conformal.rule import Risks
from claimsieve.data.answers import Answer, with_features, with_inferred_edges
from claimsieve.data.variants import candidates, is_raw_text, recut
from claimsieve.errors import ClaimSieveError
from claimsieve.features.interface import ModelAnnotator
from claimsieve.features.model_runs import completed
from claimsieve.features.providers import Own, Provider
from claimsieve.features.registry import SOURCE
from claimsieve.features.table import ClaimTable, featurise
from claimsieve.progress import Report, silent
from claimsieve.scorers.saved import Scorer
from claimsieve.spec import FitSpec


@dataclass(frozen=True, eq=False)
class Pipeline:
    spec: FitSpec
    # Where each feature comes from, and the user's own annotators among those.
    providers: Sequence[Provider]
    own: Own = field(default_factory=dict)
    # The models that it runs where their features are missing.
    models: Sequence[ModelAnnotator] = ()
    # A context changes the edges and the checks, so it is set aside if calibration had none.
    reads_context: bool = True

    def read(self, answer: Answer, as_text: bool = False) -> Answer:
        """Give the answer its claims and edges. With `as_text`, cut it afresh by today's rules."""
        if as_text and not is_raw_text(answer):
            cut = recut(answer)
            if self.spec.choose and answer.claims:  # Choosing adds one column for the whole answer.
                cut = with_features(cut, [answer.claims[0].features] * len(cut.claims))
            answer = cut
        if answer.context and not self.reads_context:
            answer = replace(answer, context=())
            if answer.origin.edges_inferred and not answer.labelling.restructured:
                answer = with_inferred_edges(answer)
        return answer

    def candidates(self, answer: Answer) -> list[Answer]:
        """List what the reader may be given: the answer, and its samples if the filter chooses."""
        if not self.spec.choose:
            return [answer]
        if not answer.samples:
            raise ClaimSieveError(
                f"Answer {answer.id!r} has no `samples` for the filter to choose among."
            )
        return candidates(answer)

    def run_models(
        self, answers: Sequence[Answer], report: Report = silent, replaces: bool = False
    ) -> list[Answer]:
        """Store each model's features where they are missing. `replaces` is as in `completed`."""
        needed = {provider.name: provider.own_names for provider in self.providers}
        found = list(answers)
        for model in self.models:
            found = completed(found, model, needed.get(model.name, ()), report, replaces)
        return found

    def annotate(self, answers: Sequence[Answer]) -> ClaimTable:
        """Gather the stored features, and compute the others."""
        table = featurise(answers, self.providers, self.own, self.spec.doubtful == "omit")
        return table.ruled_without(self.spec.without)

    def score(self, table: ClaimTable, scorer: Scorer, unnamed: bool = False) -> Risks:
        """Give each claim its risk. `unnamed` scores it as if its model and group were unknown."""
        return scorer.assess(
            table.blanked(SOURCE) if unnamed else table, self.spec.compares_answers
        )
