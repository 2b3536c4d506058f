"""What OpenAI's completions and chat endpoints have in common."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from rawcall.backends.protocol import Finish, Job, Piece
from rawcall.backends.remote.client import Client
from rawcall.errors import ModelError

_MOST_NAMES_SHOWN = 8
_CUT_SHORT = {"length", "max_tokens", "model_length", "content_filter"}
_FAILED = {"abort", "error"}


class ListedModel(BaseModel):
    id: str
    owned_by: str | None = None
    root: str | None = None  # vLLM: the checkpoint behind a served name
    max_model_len: int | None = None


class _ModelListing(BaseModel):
    data: list[ListedModel]


class _ChoiceLogprobs(BaseModel):
    token_logprobs: list[float | None] | None = None
    top_logprobs: list[dict[str, float] | None] | None = None


class _ChoiceMessage(BaseModel):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None


class _ChunkChoice(BaseModel):
    text: str | None = None
    delta: _ChoiceMessage | None = None
    message: _ChoiceMessage | None = None  # from an endpoint that does not stream
    logprobs: _ChoiceLogprobs | None = None
    finish_reason: str | None = None


class _Cache(BaseModel):
    cached_tokens: int | None = None


class _TokenCounts(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Cache | None = None

    @property
    def evaluated_tokens(self) -> int | None:
        cached = self.prompt_tokens_details and self.prompt_tokens_details.cached_tokens
        return self.prompt_tokens and self.prompt_tokens - (cached or 0)


class Chunk(BaseModel):
    choices: list[_ChunkChoice]
    usage: _TokenCounts | None = None


def find_model(client: Client, name: str | None) -> ListedModel:
    """The id is empty where the endpoint lists no models and none is named."""
    listing = client.fetch_if_offered(f"{client.address.api}/models", _ModelListing)
    models = {model.id: model for model in listing.data} if listing else {}
    if name is None:
        name = only_model(client, list(models)) if models else ""
    return models.get(name) or ListedModel(id=name)


def only_model(client: Client, names: Sequence[str]) -> str:
    if len(names) == 1:
        return names[0]
    shown = ", ".join(map(repr, names[:_MOST_NAMES_SHOWN])) + (", ..." if len(names) > _MOST_NAMES_SHOWN else "")
    choice = f"name one of {shown} with --engine-model or engine_model=" if names else "it has none"
    raise ModelError(f"{client.name} needs a model: {choice}")


def required_fields(job: Job, model: str) -> dict[str, Any]:
    fields = {"max_tokens": job.max_tokens, "temperature": job.temperature, "top_p": job.top_p, "stream": True}
    return {"model": model, **fields} if model else fields


def optional_fields(job: Job) -> dict[str, Any]:
    """Part of OpenAI's API, and yet rejected by some of its imitators."""
    seed = {} if job.seed is None else {"seed": job.seed % 2**63}
    return {"stream_options": {"include_usage": True}, **seed}


class ReasoningJoiner:
    """Puts reasoning that an engine has split off back between its tags, where the parser expects it."""

    def __init__(self, opened: bool = False) -> None:
        self._opening = "" if opened else "<think>"  # the prompt may end with the opening tag
        self._within = False

    def joined(self, thought: str, text: str, last: bool) -> str:
        if thought and not self._within:
            thought, self._within = self._opening + thought, True
        if self._within and (text or last):
            text, self._within = "</think>" + text, False
        return thought + text


def read_chunks(job: Job, chunks: Iterator[Chunk]) -> Iterator[Piece | Finish]:
    reason, usage = None, _TokenCounts()
    first, reasoning = True, ReasoningJoiner()
    for chunk in chunks:
        usage = chunk.usage or usage
        for choice in chunk.choices[:1]:
            reason = choice.finish_reason or reason
            message = choice.delta or choice.message or _ChoiceMessage()
            thought = message.reasoning_content or message.reasoning or ""
            text = reasoning.joined(thought, choice.text or message.content or "", last=reason is not None)
            odds = choice.logprobs or _ChoiceLogprobs()
            logprobs = [logprob for logprob in odds.token_logprobs or () if logprob is not None]
            # The end token says nothing about a call that a grammar has already ended.
            counted = job.logprobs and logprobs and (text or not job.grammar)
            likeliest = odds.top_logprobs[0] if first and job.alternatives and odds.top_logprobs else None
            first = first and not logprobs
            yield Piece(text, sum(logprobs) if counted else None, likeliest or {})
    if reason is not None and reason not in _FAILED:
        cut = reason in _CUT_SHORT
        yield Finish("length" if cut else "stop", usage.prompt_tokens, usage.completion_tokens, usage.evaluated_tokens)
