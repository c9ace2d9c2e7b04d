"""Fitting a filter as a job."""

from claimsieve.conformal.filter import ClaimFilter
from claimsieve.conformal.promise import Promise
from claimsieve.training.recipe import Recipe
from claimsieve.workflows.datasets import Source, load_dataset
from claimsieve.workflows.fitting import fit_filter
from claimsieve.workflows.preparing import labelled_part
from claimsieve.workflows.task import Report, Task


class FitFilter(Task[ClaimFilter]):
    result_type = ClaimFilter

    source: Source
    recipe: Recipe
    alpha: float
    promise: Promise

    def run(self, report: Report) -> ClaimFilter:
        report("Training and calibrating the filter")
        labelled = labelled_part(load_dataset(self.source.data))
        return fit_filter(labelled, self.recipe, self.alpha, self.promise)
