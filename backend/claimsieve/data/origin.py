"""Where an answer came from: which model wrote it, what cut it, and which annotators read it."""

from dataclasses import dataclass

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue, model_validator


class ModelId(BaseModel):
    """Names a model. In a file, a plain name such as `"gpt-4"` will do.

    Args:
        name: Its id on the hub, its folder, or its name on a server.
        revision: The commit of its weights, if known.
        precision: The number format that it ran in, if known.

    Example:
        >>> str(ModelId(name="gpt2", precision="int8"))
        'gpt2 (int8)'
    """

    model_config = ConfigDict(frozen=True)

    name: str
    revision: str = ""
    precision: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        return {"name": value} if isinstance(value, str) else value

    def __str__(self) -> str:
        details = ", ".join(part for part in (self.precision, self.revision[:8]) if part)
        return f"{self.name} ({details})" if details else self.name


class Generation(BaseModel):
    """How a model was asked for an answer. A guarantee carries over to answers made the same way.

    Args:
        model: The model that wrote the answer.
        prompt: The template that the question was put into.
        replied_as: The model that the reply named, if `serve` recorded it. A gateway may switch it.
        sampling: The sampling settings, such as `answer_temperature`.
        request: The settings that a server was really sent, under their chat-completions names.
        model_splits: Whether the model also cut its answer into claims.
        starts_in_reasoning: Whether the reply began in reasoning that the chat template had opened.
        command: The command that makes the answer again.

    Example:
        >>> Generation(model="gpt-4", sampling={"answer_temperature": 0}).model.name
        'gpt-4'
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    model: ModelId
    prompt: str | None = None
    replied_as: str | None = Field(default=None, exclude_if=lambda name: name is None)
    sampling: dict[str, int | float] = {}
    request: dict[str, JsonValue] | None = None
    model_splits: bool = False
    starts_in_reasoning: bool = Field(default=False, exclude_if=lambda starts: not starts)
    command: str | None = None


class Stamp(BaseModel):
    """Says which annotator left features on an answer's claims.

    `read` is a hash of all that the annotator read, or empty where that was not recorded.
    """

    model_config = ConfigDict(frozen=True)

    annotator: str
    version: int
    model: ModelId | None
    read: str


class ServedClaim(BaseModel):
    """A claim as the filter cut it, and its status there: `kept`, or the reason why not."""

    model_config = ConfigDict(frozen=True)

    text: str
    status: str


class Served(BaseModel):
    """What a server did with an answer. No annotator and no labeller is shown this.

    The claims bring their own texts, so they stay right when the answer is cut anew.

    Args:
        request_id: The id by which the client knows its request.
        time: When the request was answered.
        filter_id: The filter that judged the answer, if one did.
        claims: That filter's verdict on each claim.
        shown: The filtered text, if a filter made one.
        enforced: Whether the client got the filtered text, and not the model's own.
        mismatches: Why the guarantee did not apply. Empty if it did.
        would_refuse: In shadow mode, whether enforcing would have refused the request for them.
    """

    model_config = ConfigDict(frozen=True)

    request_id: str
    time: AwareDatetime
    filter_id: str | None = None
    claims: tuple[ServedClaim, ...] = ()
    shown: str | None = None
    enforced: bool = False
    mismatches: tuple[str, ...] = ()
    would_refuse: bool = Field(default=False, exclude_if=lambda would: not would)


@dataclass(frozen=True, slots=True, kw_only=True)
class Origin:
    """Where an answer came from. Every answer has one, with defaults for what is not known.

    Args:
        generation: The model that wrote the answer and how it was asked, if that is known.
        splitter: The version of the rules that cut the text, or None if the claims were given.
        edges_inferred: Whether the edges were guessed from the text.
        truncated: Whether the answer was cut off, as by the token limit.
        truncated_samples: The positions of the samples that were cut off.
        refusal: Why the model gave no answer, if it gave none.
        stamps: One for each annotator that left features on the claims.
        example: Whether the answer was made up as an example. A filter that is fitted on such
            answers claims no guarantee.
        served: What a server did with the answer, if it was recorded from live traffic.

    >>> Origin(truncated=True).generation is None
    True
    """

    generation: Generation | None = None
    splitter: int | None = None
    edges_inferred: bool = False
    truncated: bool = False
    truncated_samples: tuple[int, ...] = ()
    refusal: str | None = None
    stamps: tuple[Stamp, ...] = ()
    example: bool = False
    served: Served | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "truncated_samples", tuple(self.truncated_samples))
        object.__setattr__(self, "stamps", tuple(self.stamps))
