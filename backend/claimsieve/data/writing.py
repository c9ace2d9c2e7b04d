"""Answers as a table with one row a claim, which a spreadsheet opens and the readers take back."""

import csv
import io
import json
from collections.abc import Iterable

from claimsieve.data.answers import Answer

_OF_A_CLAIM = ("answer_id", "question", "step", "claim", "label", "parents")
# These are written in an answer's first row only.
_OF_AN_ANSWER = ("context", "reference", "labelled_by", "labels_about")
_WORDS = {True: "correct", False: "incorrect", None: ""}


def _as_text(cell: str) -> str:
    """A space keeps a spreadsheet from taking a cell for a formula. Reading strips it again."""
    return f" {cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def claims_as_csv(answers: Iterable[Answer]) -> bytes:
    table = io.StringIO()
    writer = csv.writer(table, quoting=csv.QUOTE_ALL)
    writer.writerow(_OF_A_CLAIM + _OF_AN_ANSWER)
    for answer in answers:
        context = json.dumps(answer.context, ensure_ascii=False) if answer.context else None
        once = [context, answer.reference, answer.labelling.by, answer.labelling.about]
        for step, claim in enumerate(answer.claims, 1):
            parents = "; ".join(str(parent + 1) for parent in claim.parents)
            row = [answer.id, answer.question, str(step), claim.text, _WORDS[claim.label], parents]
            writer.writerow(map(_as_text, row + [(step == 1 and cell) or "" for cell in once]))
    return table.getvalue().encode("utf-8-sig", errors="replace")
