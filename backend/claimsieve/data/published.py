"""The layouts of published datasets. Each reader turns a record into native records.

A reader copies only the fields that it names, so outcome fields and reference solutions in the
source can never reach a feature.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from claimsieve.data.labels import Span, first_error_labels, labels_by_overlap
from claimsieve.data.native import Record
from claimsieve.text.splitting import SPLITTER_VERSION, claim_bounds

# Stands for the question of a summary.
SUMMARISE = "Summarise the article."
GSM8K_MODELS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")
_FACTUALITY_GRADES = {"Y": True, "S": True, "N": False, "U": False}
_FACTUALITY_FEATURES = {"frequency-score": "frequency", "gpt-score": "stated_confidence"}
_MEMERAG_GRADES = {"Supported": True, "Not Supported": False, "Challenging to determine": None}


class Layout(NamedTuple):
    """A record has this layout if it has all the `keys` and `fits` it."""

    name: str
    keys: set[str]
    read: Callable[[Record], Iterable[Record]]
    fits: Callable[[Record], bool] = bool


def _claims(texts: Iterable[str], labels: Iterable[bool | None]) -> list[Record]:
    return [{"text": text, "label": label} for text, label in zip(texts, labels, strict=True)]


def _saw_reference(setting: str) -> bool:
    return setting.endswith(("Soln", "w/ H"))


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _answer_in(conversation: Record) -> str | None:
    replies = [m["text"] for m in conversation["messages"] if m["role"].startswith("Model.")]
    # The last reply is a summary of the one before it.
    return replies[-2] if len(replies) > 1 else None


def _champ(document: Record) -> Iterator[Record]:
    """Read CHAMP: competition problems whose answers have their first wrong step marked."""
    for problem in document["problems"].values():
        others = {
            setting: (other, _unspaced(other))
            for setting, conversation in problem["conversations"].items()
            if not _saw_reference(setting) and (other := _answer_in(conversation))
        }
        for number, (setting, marked) in enumerate(problem["fws_annotations"].items(), 1):
            text, wrong_from = marked["text"], marked["start_idx"]
            bounds = claim_bounds(text)
            own = _unspaced(text)
            first_error = None
            if wrong_from is not None:
                first_error = min(sum(end <= wrong_from for _, end in bounds), len(bounds) - 1)
            labels = first_error_labels(len(bounds), first_error)
            yield {
                "id": f"{problem['identifier'].removeprefix('P_')}-{number}",
                "question": problem["_text"],
                "group": problem["category"],
                "text": text,
                "splitter": SPLITTER_VERSION,
                "claims": _claims((text[start:end] for start, end in bounds), labels),
                # Several settings often gave the very same text, which would vouch for itself.
                "samples": [
                    other
                    for key, (other, plain) in others.items()
                    if key != setting and plain != own
                ],
                "labelled_by": "the CHAMP authors",
                "origin": {"model": setting.partition("|")[0]},
            }


def _factuality_label(claim: Record) -> object:
    if "manual_annotation" in claim:
        return claim["manual_annotation"]
    grade = claim.get("annotation", "")
    return _FACTUALITY_GRADES.get(grade.strip().upper(), grade)


def _factuality(record: Record) -> Iterator[Record]:
    """Read Conformal Factuality, or Coherent Factuality, which adds graphs."""
    claims = record["claims"]
    graph = record.get("dep_graph") or [[] for _ in claims]
    authors = "Coherent" if "dep_graph" in record else "Conformal"
    yield {
        "question": record["prompt"],
        "claims": [
            {
                "text": claim["subclaim"],
                "parents": [parent for parent, edge in enumerate(row) if edge == 1],
                "label": _factuality_label(claim),
                "features": {
                    new: claim[old] for old, new in _FACTUALITY_FEATURES.items() if old in claim
                },
            }
            for claim, row in zip(claims, graph, strict=True)
        ],
        "labelled_by": f"the {authors} Factuality authors",
    }


def _felm(record: Record) -> Iterator[Record]:
    """Read FELM: answers in five domains, labelled by segment."""
    segments = zip(record["segmented_response"], record["labels"], strict=True)
    yield {
        "id": f"felm-{record['index']}",
        "question": record["prompt"],
        "group": record["domain"],
        "claims": [{"text": s.strip(), "label": label} for s, label in segments if s.strip()],
        "labelled_by": "FELM's annotators",
    }


def _parc(record: Record) -> Iterator[Record]:
    """Read PARC: solutions whose steps name their premises."""
    # Entry 0 is the question. Premises go by step number, which can skip; verdicts go by position.
    annotated = record["premise_annotation"]["steps"][1:]
    position = {step["step_number"]: place for place, step in enumerate(annotated)}
    verdicts = record["error_annotation"]["error_annotations"]["step_level"]
    yield {
        "question": record["question"],
        "claims": [
            {
                "text": text,
                "parents": [position[number] for number, *_ in step["premises"] if number != 0],
                "label": {True: False, False: True}[verdict["has_error"]],
            }
            for text, step, verdict in zip(record["steps"], annotated, verdicts, strict=True)
        ],
        "labelled_by": "PARC (labeller not stated)",
    }


def _label_is_a_position(record: Record) -> bool:
    """Whether `label` is a position, however it was saved, and not one or several verdicts."""
    is_table_of_texts = isinstance(record["label"], str) and not isinstance(record["steps"], list)
    return bool(re.fullmatch(r"-?\d+(\.0)?", str(record["label"]))) and not is_table_of_texts


def _processbench(record: Record) -> Iterator[Record]:
    """Read ProcessBench: solutions with the position of their first error."""
    steps, first_error = record["steps"], int(float(record["label"]))
    if not isinstance(steps, list):
        raise TypeError("`steps` must be a list")
    labels = first_error_labels(len(steps), None if first_error == -1 else first_error)
    yield {
        "id": record.get("id"),
        "question": record["problem"],
        "claims": _claims(steps, labels),
        "labelled_by": "ProcessBench's experts",
        "origin": {"model": record["generator"]} if "generator" in record else None,
    }


def _gsm8k(record: Record) -> Iterator[Record]:
    """Read GSM8K's example solutions: four answers a question, each the others' samples."""
    texts = [record[model]["solution"] for model in GSM8K_MODELS]
    for position, model in enumerate(GSM8K_MODELS):
        yield {
            "question": record["question"],
            "text": texts[position],
            "samples": texts[:position] + texts[position + 1 :],
            "origin": {"model": model},
        }


def step_position(step: object) -> int | None:
    """Read `3`, `Step 3` and `N/A` as positions from 0."""
    number = re.search(r"\d+", str(step))
    return int(number[0]) - 1 if number else None


def _mr_math(record: Record) -> Iterator[Record]:
    """Read MR-Math: solutions with their first error."""
    steps = ["\n".join(parts) for parts in record["model_output_step_format"]]
    labels = first_error_labels(
        len(steps), step_position(record["model_output_solution_first_error_step"])
    )
    yield {
        "id": f"mr-math-{record['id']}",
        "question": record["question"],
        "claims": _claims(steps, labels),
        "labelled_by": "undergraduates whom the ReasonEval authors recruited",
        "origin": {"model": record["generator"]},
    }


def _is_supported(sentence: Record) -> bool:
    votes = [vote["response"] == "yes" for vote in sentence["responses"]]
    return 2 * sum(votes) > len(votes)


def _qags(record: Record) -> Iterator[Record]:
    """Read QAGS: news summaries, each sentence checked against the article by three workers."""
    sentences = record["summary_sentences"]
    yield {
        "question": SUMMARISE,
        "context": record["article"],
        "text": " ".join(sentence["sentence"] for sentence in sentences),
        "claims": [
            {"text": sentence["sentence"], "parents": [], "label": _is_supported(sentence)}
            for sentence in sentences
        ],
        "labelled_by": "QAGS's crowd workers (two of three)",
    }


def _rating_label(completion: Record) -> bool | None:
    # A step rated 0 is not wrong; it only makes no progress.
    return None if completion.get("rating") is None else float(completion["rating"]) >= 0


def _rated_path(steps: list[Record], written: list[str]) -> Iterator[Record]:
    """Follow the model's own steps. The path ends where none was chosen, as a person wrote on."""
    for place, step in enumerate(steps):
        options, chosen = step["completions"] or [], step.get("chosen_completion")
        if written:
            own = (option for option in options if [option["text"]] == written[place : place + 1])
            if (completion := next(own, None)) is None:
                return
            yield completion
        elif chosen is None:
            yield from options[:1]
            return
        else:
            yield options[int(chosen)]


def _prm800k(record: Record) -> Iterator[Record]:
    """Read PRM800K: steps rated -1, 0 or +1, some of them with alternatives."""
    question, rated = record["question"], record["label"]
    written = question.get("pre_generated_steps") or []
    claims = [
        {"text": c["text"], "label": _rating_label(c)} for c in _rated_path(rated["steps"], written)
    ]
    # Rating stops at the first error. To stop there too would give the label away by length.
    claims += [{"text": text} for text in written[len(claims) :]]
    if rated.get("finish_reason") == "bad_problem":
        claims = [{"text": claim["text"]} for claim in claims]
    yield {
        "question": question["problem"],
        "claims": claims,
        "reference": question.get("ground_truth_answer"),
        "labelled_by": "PRM800K's labellers" if "is_quality_control_question" in record else None,
    }


def _ragtruth(record: Record) -> Iterator[Record]:
    """Read RAGTruth: a source with several models' answers, whose false spans are marked."""
    source = record["source"]
    if isinstance(source, str):
        question = SUMMARISE
    elif "passages" in source:
        question = source["question"]
        source = re.split(r"(?:\A|\n)passage \d+:", source["passages"])[1:] or [source["passages"]]
        source = [passage.strip() for passage in source]
    else:
        question = "Write an overview of the business from its record."
    # The other models' answers are not samples: a team with one model has none.
    for number, response in enumerate(record["responses"], 1):
        yield {
            "id": f"ragtruth-{record['source_id']}-{number}",
            "question": question,
            "context": source,
            "text": response["response"],
            "false_spans": [[span["start"], span["end"]] for span in response["labels"]],
            "labelled_by": "RAGTruth's annotators",
            "origin": {"model": response["model"]},
        }


def _memerag(record: Record) -> Iterator[Record]:
    """Read MEMERAG: answers from passages, whose sentences are joined into raw text again."""
    text = ""
    spans: dict[bool | None, list[Span]] = {True: [], False: [], None: []}
    for judged in record["answer"]:
        sentence = judged["sentence"]
        text += " " if text and not text[-1].isspace() else ""
        end = len(text) + len(sentence.rstrip())
        spans[_MEMERAG_GRADES[judged["factuality"]]].append((end - len(sentence.strip()), end))
        text += sentence
    bounds = claim_bounds(text)
    labels = labels_by_overlap(bounds, spans[False], spans[None])
    yield {
        "id": f"memerag-{record['query_id']}",
        "question": record["query"],
        "context": [passage["text"] for passage in record["context"]],
        "text": text,
        "splitter": SPLITTER_VERSION,
        "claims": _claims((text[start:end] for start, end in bounds), labels),
        # Spans would say that all else is true, so the claims alone carry what is unknown.
        "false_spans": None if spans[None] else spans[False],
        "draft": all(label is None for label in labels),
        "labelled_by": "MEMERAG's annotators",
    }


def _has_graded_sentences(record: Record) -> bool:
    return isinstance(record["answer"], list) and "fine_grained_factuality" in str(record["answer"])


def _has_subclaims(record: Record) -> bool:
    claims = record["claims"]
    return isinstance(claims, list) and (not claims or "subclaim" in str(claims[0]))


_LAYOUTS = (
    Layout("CHAMP", {"problems", "concepts"}, _champ),
    Layout("Conformal Factuality", {"prompt", "claims"}, _factuality, _has_subclaims),
    Layout("FELM", {"segmented_response"}, _felm),
    Layout("PARC", {"steps", "premise_annotation"}, _parc),
    Layout("ProcessBench", {"problem", "steps", "label"}, _processbench, _label_is_a_position),
    Layout("GSM8K", {"question", "175b_verification"}, _gsm8k),
    Layout("MR-Math", {"model_output_step_format"}, _mr_math),
    Layout("QAGS", {"article", "summary_sentences"}, _qags),
    Layout("PRM800K", {"question", "label"}, _prm800k, lambda r: isinstance(r["label"], dict)),
    Layout("RAGTruth", {"source_id", "source", "responses"}, _ragtruth),
    Layout("MEMERAG", {"query_id", "query", "context", "answer"}, _memerag, _has_graded_sentences),
)


def published_layout(record: Record) -> Layout | None:
    """Find the first layout that the record has."""
    for layout in _LAYOUTS:
        if layout.keys <= record.keys() and layout.fits(record):
            return layout
    return None
