"""One name, one colour and one explanation for each method and term."""

from claimsieve.conformal.promise import Promise

# Okabe and Ito's palette, which colour-blind viewers can tell apart.
_METHODS = {
    "auto": (
        "#0f7fc4",
        "Tries several scorers on the training answers, and picks the best.",
    ),
    "dcf": ("#009e73", "The paper's method: a scorer trained through a smooth copy of the filter."),
    "dcf-direct": ("#56b4e9", "The same idea without a grid of thresholds, and faster."),
    "hazard": ("#cc79a7", "Predicts whether a claim is the answer's first error."),
    "logistic": ("#b8a100", "Predicts whether a claim is false."),
    "cf": ("#e69f00", "The earlier method: trusts what other sampled answers repeat."),
    "independent": ("#8c8c8c", "Like cf, but ignores what a claim rests on."),
}
_SINGLE_FEATURE = ("#d55e00", "Trusts claims by one feature alone.")

TRUE_COLOUR, FALSE_COLOUR, NEUTRAL_COLOUR = "#0f7fc4", "#d55e00", "#8c8c8c"

TERMS = {
    "alpha": (
        "The chance you accept that a filtered answer still holds a false claim. Lower is "
        "safer, and keeps less."
    ),
    "ecr": (
        "Empirical coverage rate: the share of test answers in which every kept claim is true. "
        "An empty answer counts."
    ),
    "apss": "Average prediction set size: claims kept per answer. Higher is better.",
    "empty": "The share of answers in which nothing is kept.",
    "true_share": "Of all true claims, the share that is kept.",
    "confidence": (
        "The usual promise holds on average over calibration sets. This makes it hold for "
        "nearly every one, and keeps less."
    ),
}

LIMITS = (
    "It is a rate over many answers. Any single answer may be one of those that slip through.",
    "It is an average over calibrations. One filter can fall short, unless high confidence is on.",
    "An empty answer counts as error-free, so read the empty rate beside it.",
    "It holds for new answers like the calibration answers: same model, prompt and kind of "
    "question.",
    "“True” means what the labels say. Wrong labels make a wrong promise.",
    "What is kept can be incomplete, and need not reach the final result.",
    "α must be fixed before calibrating. Moving it after seeing results is exploration.",
)


def colour_of(method: str) -> str:
    return _METHODS.get(method, _SINGLE_FEATURE)[0]


def about(method: str) -> str:
    return _METHODS.get(method, _SINGLE_FEATURE)[1]


def promise_sentence(alpha: float, promise: Promise) -> str:
    where = ", in each group" if promise.per_group else ""
    sure = f", with {promise.confidence * 100:g}% confidence" if promise.confidence else ""
    return (
        f"In at least {100 * (1 - alpha):g} of 100 answers{where}, every claim that is kept is "
        f"true{sure}."
    )
