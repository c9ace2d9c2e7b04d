"""The checker's labels against a language model's reading of 100 random claims (model-labelled)."""

import csv
from collections import Counter
from pathlib import Path

import claimsieve as cs


def main() -> None:
    answers = {answer.id: answer for answer in cs.load("word-problems")}
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8") as file:
        pairs = Counter(
            (answers[row["answer"]].claims[int(row["claim"])].label, row["model_label"] == "true")
            for row in csv.DictReader(file)
        )
    for (checker, model), count in pairs.most_common():
        print(f"checker {checker!s:5}  model {model!s:5}  {count}")
    agreeing = sum(count for (checker, model), count in pairs.items() if bool(checker) == model)
    print(f"{agreeing} of {pairs.total()} agree, with unknown counted as false, as the filter does")


if __name__ == "__main__":
    main()
