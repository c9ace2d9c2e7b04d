"""Filtering an answer while it is written. What is sent adds up to the whole answer's display."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from claimsieve.data.answers import MAX_ANSWER_CHARACTERS, Answer, check_answer_size, with_text
from claimsieve.errors import ClaimSieveError
from claimsieve.filters.provenance import Provenance
from claimsieve.filters.results import FilterResult, says_something
from claimsieve.filters.verdicts import Assessment
from claimsieve.text.display import DEFAULT_STYLE, DisplayStyle, display_so_far
from claimsieve.text.reasoning import may_be_reasoning, starts_in_reasoning
from claimsieve.text.sentences import STOPS
from claimsieve.text.splitting import settled_bounds, without_unfinished_end
from claimsieve.text.structure import Framed, framed_claims

_MAY_END_CLAIM = re.compile(rf"[\n.!?…{STOPS}]\s*\S")
# Whether a claim has ended shows within this many characters of what follows it.
_LOOKAHEAD = 48
# The text is read again only once it has grown by this share, so that all readings together take
# time in proportion to its length.
_GROWTH = 0.07
_REVISED = (
    "The end of the answer changed how its beginning is read, so the stream held text that "
    "`display` does not."
)


class Sieve(Protocol):
    """What a stream needs of a `ClaimFilter`."""

    @property
    def provenance(self) -> Provenance: ...
    @property
    def alpha(self) -> float: ...
    @property
    def can_stream(self) -> bool: ...
    def assess(self, answers: Sequence[Answer]) -> list[Assessment]: ...
    def result(self, assessment: Assessment, style: DisplayStyle) -> FilterResult: ...


class FilterStream(Iterator[str]):
    """One answer on its way through a filter. `ClaimFilter.stream` makes it.

    Iterate over it, or call `feed` for each piece and then `finish`. A claim is sent once no more
    text can change it, so a stream that breaks off has sent nothing unfinished or doubtful.

    Args:
        sieve: The filter.
        asked: The question and its context, as an answer that has no claims yet.
        style: How the reader is shown what is not kept.
        chunks: The pieces that iterating reads.
        awaits_closing_tag: Whether the chat template opens the model's reasoning, so that nothing
            is sent before its end. By default, calibration or the reply's first words tell.

    Example:
        >>> import claimsieve as cs
        >>> sieve = cs.fit(cs.load("word-problems"), without=["consistency", "rescoring"])
        >>> stream = sieve.stream("Ann buys 10 tickets at $16 each. What does she pay?")
        >>> stream.feed("She pays 10 * $16 = $160. The answer is $16")
        ''
        >>> stream.finish(truncated=True)
        'She pays 10 * $16 = $160. [left out: not reliable enough]'
        >>> stream.result.statuses
        ('kept', 'unfinished')
    """

    def __init__(
        self,
        sieve: Sieve,
        asked: Answer,
        style: DisplayStyle = DEFAULT_STYLE,
        chunks: Iterable[str | None] = (),
        awaits_closing_tag: bool | None = None,
    ) -> None:
        if not isinstance(chunks, Iterable):
            raise ClaimSieveError(
                f"`chunks` must be an iterator of text, not {chunks!r:.40}. For an asynchronous "
                "one, leave it out and call `feed` and `finish`."
            )
        if awaits_closing_tag is None and sieve.provenance.starts_in_reasoning:
            awaits_closing_tag = True
        self._awaits_closing_tag = awaits_closing_tag
        self._sieve = sieve
        self._asked = asked
        self._style = style
        self._output = self._filtered(chunks)
        self._text = ""
        self._sent = ""
        # How much of the text was looked through, how much was cut, and how much was judged.
        self._searched = 0
        self._cut = 0
        self._judged = 0
        self._outcome: tuple[Assessment, FilterResult] | None = None

    def __next__(self) -> str:
        return next(self._output)

    def feed(self, piece: str | None) -> str:
        """Take the next piece of the answer, as the model wrote it.

        Args:
            piece: Text of any length. None, which clients give for a chunk with no text, is empty.

        Returns:
            What the reader may now be shown besides, which is often nothing.

        Raises:
            ClaimSieveError: The piece is not text, the answer is too long, or it has finished.

        Example:
            >>> print(stream.feed(chunk.choices[0].delta.content), end="")  # doctest: +SKIP
        """
        self._check_unfinished()
        if not isinstance(piece, str | None):
            raise ClaimSieveError(f"A piece of an answer must be text, not {piece!r:.40}.")
        self._text += piece or ""
        if len(self._text) > MAX_ANSWER_CHARACTERS:
            check_answer_size([self._text])
        if not self._may_have_new_claim():
            return ""
        shown = self._display_so_far()
        if not shown.startswith(self._sent):
            return ""
        new = shown[len(self._sent) :]
        self._sent = shown
        return new

    def finish(self, truncated: bool = False) -> str:
        """End the answer, and judge what is left of it.

        Args:
            truncated: Whether a token limit cut the answer off.

        Returns:
            The rest of `display`.

        Raises:
            ClaimSieveError: The filter cannot take raw text, or the answer has finished already.

        Example:
            >>> print(stream.finish(truncated=finish_reason == "length"))  # doctest: +SKIP
        """
        self._check_unfinished()
        answer = with_text(self._asked, self._text, self._asked.samples, truncated=truncated)
        (assessment,) = self._sieve.assess([answer])
        result = self._sieve.result(assessment, self._style)
        rest = result.display[len(self._sent) :]
        if not result.display.startswith(self._sent):
            # A lone "</think>" does this. What was sent cannot be taken back, so say so.
            agreed = os.path.commonprefix([result.display, self._sent])  # noqa: RUF071
            rest = "\n\n" + result.display[agreed.rfind("\n") + 1 :]
            result = replace(
                result,
                guaranteed=False,
                mismatches=(*result.mismatches, "streaming"),
                warnings=(*result.warnings, _REVISED),
            )
        self._outcome = (assessment, result)
        return rest

    @property
    def result(self) -> FilterResult:
        """The result of the whole answer, once it has finished."""
        return self._finished()[1]

    @property
    def assessment(self) -> Assessment:
        """The whole answer's verdicts at every α, once it has finished."""
        return self._finished()[0]

    def _finished(self) -> tuple[Assessment, FilterResult]:
        if self._outcome is None:
            raise ClaimSieveError("The answer has not finished. Read the stream to its end first.")
        return self._outcome

    def _check_unfinished(self) -> None:
        if self._outcome is not None:
            raise ClaimSieveError("The answer has finished. Make a new stream for the next one.")

    def _filtered(self, chunks: Iterable[str | None]) -> Iterator[str]:
        yield from filter(None, map(self.feed, chunks))
        if rest := self.finish():
            yield rest

    def _may_have_new_claim(self) -> bool:
        """Say cheaply whether the text is worth cutting again."""
        if not self._sieve.can_stream or not self._asked.context:
            return False
        if len(self._text) <= self._cut * (1 + _GROWTH):
            return False
        start = max(self._searched - _LOOKAHEAD, self._judged + len("\n\n"))
        self._searched = len(self._text)
        return bool(_MAY_END_CLAIM.search(self._text, start))

    def _display_so_far(self) -> str:
        """Judge the claims that are settled as an answer of their own, and show them."""
        self._cut = len(self._text)
        spans = settled_bounds(self._text)
        text = without_unfinished_end(self._text)
        if not spans:
            return self._sent
        # A heading is judged by what stands under it, so it waits for that.
        placed = framed_claims(text, [*spans, (spans[-1][1], len(text))])[:-1]
        while placed and placed[-1].is_frame:
            del placed[-1], spans[-1]
        if not spans or spans[-1][1] <= self._judged:
            return self._sent
        beginning = text[: spans[-1][1]]
        if may_be_reasoning(beginning, starts_in_reasoning(text) or self._awaits_closing_tag):
            return self._sent
        answer = with_text(self._asked, beginning)
        # A claim that reads differently without what follows it waits for the next.
        if answer.layout()[1] != spans or _reading(framed_claims(beginning, spans)) != _reading(
            placed
        ):
            return self._sent
        self._judged = len(beginning)

        (assessment,) = self._sieve.assess([answer])
        style = replace(self._style, doubtful=self._style.doubtful or assessment.doubtful)
        levels = assessment.verdicts_for(style.doubtful).levels.tolist()
        kept = {place for place, level in enumerate(levels) if level <= self._sieve.alpha}
        if style.doubtful == "omit" and not says_something(answer, kept):
            return self._sent
        return display_so_far(text, spans, kept, style)


def _reading(placed: Sequence[Framed]) -> list[tuple[tuple[str, ...], bool]]:
    return [(claim.frames, claim.is_frame) for claim in placed]
