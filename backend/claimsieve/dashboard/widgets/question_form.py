"""Trying a filter on a new question. Models run in a job, never in the dashboard's process."""

import random
import re
import uuid
from dataclasses import replace

import streamlit as st

from claimsieve.dashboard.jobs.ask import Ask, calibrated_writing, read_answer
from claimsieve.dashboard.views.standing import DEMO, standing
from claimsieve.dashboard.widgets.components import show_answer
from claimsieve.dashboard.widgets.drafts import (
    branch_draft,
    choose_model,
    draft,
    fill,
    kept,
    kept_choice,
    save_draft,
    show_model_facts,
)
from claimsieve.dashboard.widgets.job_progress import awaited, ready
from claimsieve.dashboard.widgets.results import require_dataset
from claimsieve.dashboard.widgets.sidebar import leave_out, settings
from claimsieve.dashboard.widgets.text import notice, table
from claimsieve.data.answers import Answer
from claimsieve.data.origin import ModelId
from claimsieve.datasets.word_problems import draw_problem
from claimsieve.filters.claim_filter import ClaimFilter
from claimsieve.filters.requirements import Requirements
from claimsieve.filters.verdicts import Assessment, Candidate
from claimsieve.models.choice import ModelChoice
from claimsieve.models.interface import DEFAULT_MODEL, Sampling
from claimsieve.models.prompts import ANSWER
from claimsieve.spec import FitSpec
from claimsieve.store.cache import code_version

_APART = "A line of --- stands between two."
# Seeds from here on made none of the demo's answers.
_NEW_SEED = 10**6
_SCROLL = """
export default function ({ data }) {
  if (window.lastSent === data) return;
  window.lastSent = data;
  document.querySelector(".st-key-outcome").scrollIntoView({ behavior: "smooth" });
}
"""


def _choose_candidate(assessment: Assessment) -> Candidate:
    offered = assessment.candidates
    best = assessment.best
    titles = ["The answer", *(f"Sample {number}" for number in range(1, len(offered)))]
    chosen = titles[assessment.chosen]
    runner_up = min(each.risk for each in offered if each is not best)
    why = "has the lowest risk of an error" if best.risk < runner_up else "won a tie"
    if best.risk == float("inf"):
        why = "is ruled out like all the others, and only comes first"
    notice(f"{chosen} was chosen: as a whole it {why}. The promise covers only that one.")
    rows = []
    for title, each in zip(titles, offered, strict=True):
        rank = 1 + sum(other.risk < each.risk for other in offered)
        passing = (each.verdicts.levels <= settings().alpha).sum()
        rows.append(
            {
                "Candidate": f"{title} (chosen)" if each is best else title,
                "Rank, safest first": rank if each.risk < float("inf") else "ruled out",
                "Claims that pass": f"{passing} of {len(each.answer.claims)}",
                "Ends with": each.answer.claims[-1].text[-120:] if each.answer.claims else "",
            }
        )
    table(rows)
    key = f"candidate-{best.answer.content_key[:8]}"
    shown = st.segmented_control(
        "Show the graph of", titles, default=chosen, required=True, key=key, bind="query-params"
    )
    return offered[titles.index(shown)]


def show_filtered(assessment: Assessment) -> None:
    """Show an answer's claims beside what a reader gets, under the candidates if there are any."""
    with st.container():
        if assessment.obstacle:
            notice(assessment.obstacle, "warning")
        shown = _choose_candidate(assessment) if assessment.candidates[1:] else assessment.best
        if shown.answer.origin.truncated:
            notice("The answer was cut off at the token limit.", "warning")
    is_chosen = shown is assessment.best
    title = "Claims" if is_chosen else "Not chosen"
    show_answer(shown.answer, {title: shown.verdicts}, with_reader=is_chosen)


def _draw_problem(sieve: ClaimFilter | None) -> None:
    """Fill in a word problem that the filter has not seen, from a callback."""
    question = draw_problem(random.randrange(_NEW_SEED, 10**9), 0).question
    if sieve and sieve.provenance.has_seen(Answer(question, ())):
        return _draw_problem(sieve)
    draft().boxes["drawn"] = question
    return fill("question", question)


def _several(label: str, name: str, meaning: str) -> tuple[str, ...]:
    text = st.text_area(label, max_chars=200_000, placeholder=f"{meaning} {_APART}", **kept(name))
    return tuple(filter(None, map(str.strip, re.split(r"(?m)^---\s*$", text))))


def _writer(known: ModelId | None, sampling: Sampling) -> tuple[ModelChoice, Sampling]:
    with st.expander("Model"):
        choice = choose_model(known.name if known else DEFAULT_MODEL, "ask")
        longest = st.number_input(
            "Longest answer",
            1,
            100_000,
            placeholder=f"{sampling.max_tokens} tokens",
            **kept("longest", None),
        )
    if known and known.precision != "server" and choice == ModelChoice(known.name):
        choice = ModelChoice.like(known)
    return choice, replace(sampling, max_tokens=longest or sampling.max_tokens)


def _likely_needs() -> Requirements:
    """What a filter for this dataset will probably need, for a form that is drawn before it."""
    families = require_dataset().families.values()
    samples = int("consistency" in families)
    return Requirements(samples, context="context" in families)


def _request(sieve: ClaimFilter | None, is_pasting: bool, example: str) -> Ask:
    """Draw the boxes that this filter needs, and read them."""
    needs = sieve.requirements if sieve else _likely_needs()
    generations = sieve.provenance.generations if sieve else []
    question = st.text_area("Question", height=80, max_chars=20_000, **kept("question", example))
    context: tuple[str, ...] = ()
    samples: tuple[str, ...] = ()
    # A box that may come and go has a container, so that the others keep their focus.
    with st.container():
        if needs.context:
            context = _several("Passages", "context", "The sources that the answer should rest on.")
    pasted = st.text_area("Answer", max_chars=50_000, **kept("pasted")) if is_pasting else ""
    with st.container():
        if is_pasting and needs.samples:
            meaning = "Other answers to the question. Leave it empty, and a model writes them."
            samples = _several("Samples", "samples", meaning)
    group = None
    pasted_by = None
    with st.container(horizontal=True):
        if groups := list(filter(None, sieve.provenance.groups if sieve else ())):
            group = kept_choice("Group", "group", groups, placeholder="Not stated")
        writers = sorted({each.model.name for each in generations})
        if is_pasting and writers:
            pasted_by = kept_choice(
                "Written by", "writer", writers, placeholder="Not stated", accept_new_options=True
            )
    prompt, sampling = calibrated_writing(sieve) if sieve else (ANSWER, Sampling(needs.samples))
    choice = ModelChoice()
    with st.container():
        # What the filter cannot run by itself was run on a server, whose address it does not hold.
        if not is_pasting or sampling.samples or needs.providers:
            known = next((origin.model for origin in generations if origin.prompt), None)
            choice, sampling = _writer(known, sampling)
    return Ask(
        question=question.strip(),
        is_drawn=question.strip() in (example, draft().boxes.get("drawn")),
        pasted=pasted.strip(),
        samples=samples,
        context=context,
        group=group,
        pasted_by=pasted_by,
        choice=choice,
        prompt=prompt,
        sampling=sampling,
        readers=tuple(each for each in sieve.providers if each.models) if sieve else (),
        version=code_version(),
    )


def _offer_lighter(names: list[str], label: str) -> None:
    if settings().method not in settings().runs:
        st.button(label, on_click=leave_out, args=[names])


def _show_costs(sieve: ClaimFilter, task: Ask, is_pasting: bool) -> None:
    """Say where each model runs, and what would be downloaded."""
    writes = not is_pasting or (task.sampling.samples > 0 and not task.samples)
    if writes:
        show_model_facts(task.choice, "Model")
    others = {p.name: a.choice for p, a in sieve.models if not writes or a.choice != task.choice}
    for name, choice in others.items():
        show_model_facts(choice, f"For {name}")
    if others:
        _offer_lighter(list(others), f"Use a filter that needs no {' or '.join(others)} model")


def _send(form: str, task: Ask) -> None:
    draft().sent.pop(form, None)  # So that the latest comes last.
    draft().sent[form] = task
    save_draft()
    st.session_state["just-run"] = None if ready(task) else task
    st.session_state["sent-token"] = uuid.uuid4().hex
    if not task.runs_a_model:
        task.result()
    elif not ready(task):
        task.start()


def _send_again(form: str, task: Ask) -> None:
    branch_draft()
    _send(form, task)


def _want(form: str) -> None:
    """From a callback, have the form sent as it then stands, as soon as there is a filter."""
    st.session_state["wanted"] = form
    branch_draft()


def _send_if_whole(sieve: ClaimFilter, form: str, task: Ask, is_pasting: bool) -> None:
    wanted = {
        "a question": task.question,
        "the passages": task.context or not sieve.requirements.context,
        "the answer": task.pasted or not is_pasting,
        "a group": task.group or not sieve.requirements.group,
        "its model": task.pasted_by or not (is_pasting and sieve.requirements.model),
    }
    if missing := [what for what, given in wanted.items() if not given]:
        notice(f"Give {' and '.join(missing)} first.", "warning")
    else:
        _send(form, task)


def _compose(sieve: ClaimFilter | None, form: str, is_pasting: bool) -> None:
    # While a filter is fitted, the form stays as the dataset's last filter had it.
    last = st.session_state.setdefault("form-filters", {})
    shape = last[settings().snapshot] = sieve or last.get(settings().snapshot)
    is_demo = settings().dataset == DEMO and not is_pasting
    task = _request(shape, is_pasting, draw_problem(_NEW_SEED, 0).question if is_demo else "")
    # Whatever comes and goes stands below the buttons, so that none moves during a click.
    with st.container(horizontal=True):
        label = "Filter this answer" if is_pasting else "Ask"
        st.button(label, type="primary", on_click=_want, args=[form])
        if is_demo:
            label = "Draw another word problem"
            st.button(label, on_click=_draw_problem, args=[shape], icon=":material/casino:")
    with st.container():
        if st.session_state.get("wanted") == form:
            if sieve:
                del st.session_state["wanted"]
                _send_if_whole(sieve, form, task, is_pasting)
            else:
                notice("This will be sent as soon as the filter is fitted.")
        if shape:
            _show_costs(shape, task, is_pasting)


def _show_stored(form: str, asked: Ask) -> None:
    # A model's replies are stored too, by their seed.
    sampling = replace(asked.sampling, seed=asked.sampling.seed + 1)
    with st.container(horizontal=True, vertical_alignment="center"):
        notice("This is the stored answer from an earlier request. No model ran just now.", "quiet")
        if asked.writes:
            again = asked.model_copy(update={"sampling": sampling})
            st.button("Ask again", on_click=_send_again, args=(form, again))


def _show_lack(sieve: ClaimFilter) -> bool:
    """Return whether the filter reads features that a typed answer lacks, and if so, say which."""
    stored = [each for each in sieve.requirements.providers if not each.models]
    if sieve.requirements.given_claims:
        stored += [each for each in sieve.providers if each.models]
    if stored:
        features = ", ".join(name for each in stored for name in each.own_names)
        notice(f"This filter reads features of the data that a typed answer lacks: {features}.")
        _offer_lighter([each.name for each in stored], "Use a filter without them")
    return bool(stored)


def at_any_alpha(fitted: ClaimFilter | None) -> ClaimFilter | None:
    """Give this filter, or the last that differs only in α, as it has the verdicts at every α."""
    filters: dict[object, ClaimFilter] = st.session_state.setdefault("fitted-filters", {})
    key = (settings().snapshot, replace(settings().spec, alpha=FitSpec.alpha))
    if fitted:
        filters[key] = fitted
    return filters.get(key)


def try_filter(sieve: ClaimFilter | None, is_pasting: bool) -> None:
    """Draw the form for a new answer, and below it the last one that was sent, filtered.

    The form can be filled in and sent while the filter is still None.
    """
    if sieve and _show_lack(sieve):
        return
    form = "pasted" if is_pasting else "asked"
    _compose(sieve, form, is_pasting)
    asked = draft().sent.get(form)
    if asked is None or sieve is None:
        return
    needs = sieve.requirements
    readers = [each for each in sieve.providers if each.models]
    # The sidebar may have changed the filter since, and with it what the answer must bring.
    is_unread = not {each.name for each in readers} <= {each.name for each in asked.readers}
    lacks_samples = needs.samples and not (asked.samples or asked.sampling.samples)
    if is_unread or lacks_samples or (needs.context and not asked.context):
        notice("This filter needs more than the last one did. Send the question again.")
        return
    with st.container(key="outcome"):
        with st.container():
            if not ready(asked):
                notice(asked.question, "quiet")
            line = awaited(asked, notice, retry=lambda: _want(form))
            if line and asked.runs_a_model and st.session_state.get("just-run") != asked:
                _show_stored(form, asked)
        if line:
            at_alpha = sieve.using(alpha=settings().alpha)
            (assessment,) = at_alpha.assess([read_answer(line)])
            notice(*standing(at_alpha, asked, at_alpha.result(assessment)))
            show_filtered(assessment)
    if token := st.session_state.get("sent-token"):
        st.components.v2.component("scroll", js=_SCROLL)(key="scrolling", data=token)
