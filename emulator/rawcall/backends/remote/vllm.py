"""vLLM, through `/v1/completions`, and any plain endpoint of that shape."""

import json
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import BaseModel

from rawcall.backends.cancelling import cancelled_by
from rawcall.backends.known_scores import KnownScores
from rawcall.backends.protocol import Abilities, Finish, Job, Piece, Scoring
from rawcall.backends.remote.client import Body, Client, Output
from rawcall.backends.remote.failures import Refused
from rawcall.backends.remote.guessing import parameters_in, short_name, template_like, without_bos
from rawcall.backends.remote.limits import with_first_accepted
from rawcall.backends.remote.openai_wire import (
    Chunk,
    ListedModel,
    find_model,
    optional_fields,
    read_chunks,
    required_fields,
)
from rawcall.backends.remote.scoring import Tokens, tokenized
from rawcall.backends.remote.vllm_scoring import score_prompts
from rawcall.backends.remote.vllm_tokenizer import TokenizerInfo
from rawcall.errors import Cancelled, EngineError, EngineTimeoutError
from rawcall.grammar.gbnf import to_gbnf
from rawcall.grammar.nodes import Exact
from rawcall_templates.traits import ModelTraits

_MOST_ALTERNATIVES = 20  # vLLM's default for --max-logprobs
_GENEROUS_LIMITS = (32_768, 8192, 3072)  # leaving the limit out would mean 16
_LEAST_LIMIT = 16
_TRIAL_TEXT = "7 owls"
_TRIAL_GRAMMAR = Exact(_TRIAL_TEXT)
_TRIAL = Job("A", max_tokens=8, grammar=_TRIAL_GRAMMAR, logprobs=True)
_TRIAL_SECONDS = 10.0
_VLLM_FIELDS = {
    "add_special_tokens": False,  # the prompt spells out its own BOS
    "skip_special_tokens": False,  # a call's marker may be a control token
    "spaces_between_special_tokens": False,
    "top_k": -1,  # this and the next two would otherwise come from the checkpoint's generation config
    "min_p": 0.0,
    "repetition_penalty": 1.0,
}


class _VllmTokens(BaseModel):
    count: int
    token_strs: list[str] | None = None


class _VllmIds(BaseModel):
    tokens: Tokens


class VllmBackend:
    def __init__(self, client: Client, model: str | None, context_size: int | None) -> None:
        self._client = client
        listed = find_model(client, model)
        self._model = listed.id
        self._limit = listed.max_model_len
        self.context_size = min(filter(None, (context_size, self._limit)), default=None)
        added = self._tokenize(prompt="", add_special_tokens=True, return_token_strs=True)
        self._counts = added is not None
        self.traits = self._traits(listed, added)
        self._is_vllm = self._counts or listed.owned_by == "vllm"
        self._takes_optional_fields = True
        self._takes_tags = False
        self._known_scores = KnownScores()
        self.abilities = Abilities(prefill=True, grammar=True, probabilities=True, concurrent=True)
        self.abilities = self._tried_abilities()
        self._takes_tags = self._is_vllm and self.abilities.grammar and self._obeys_tags()

    def count_tokens(self, text: str) -> int | None:
        tokens = self._tokenize(prompt=text, add_special_tokens=False) if self._counts else None
        return None if tokens is None else tokens.count

    def close(self) -> None:
        self._client.close()

    def generate(self, job: Job) -> Output:
        generous = [limit for limit in _GENEROUS_LIMITS if job.open_ended and limit > job.max_tokens]
        return with_first_accepted(
            generous, job.max_tokens, self._fitted(job), lambda limit: self._complete(replace(job, max_tokens=limit))
        )

    def _fitted(self, job: Job) -> Iterator[int]:
        """The room that is left in the context, or guesses at it where the prompt cannot be counted."""
        with cancelled_by(job.cancel):
            length = self.count_tokens(job.prompt)
        if length is None or self._limit is None:
            guesses = (job.max_tokens * 3 // 4, job.max_tokens // 4, job.max_tokens // 16)
            yield from (guess for guess in guesses if guess >= _LEAST_LIMIT)
        elif 0 < self._limit - length < job.max_tokens:
            yield self._limit - length

    def score(self, scoring: Scoring) -> list[float]:
        return self._known_scores.recall(scoring, partial(self._ask_for_scores, scoring))

    def _ask_for_scores(self, scoring: Scoring) -> list[float]:
        with cancelled_by(scoring.cancel):
            return score_prompts(self._client, self._model, tokenized(scoring, self._ids, self.context_size))

    def _complete(self, job: Job) -> Output:
        sent = yield from self._send(job, self._bodies(job))
        if "stream_options" not in sent:
            self._takes_optional_fields = False

    def _send(self, job: Job, bodies: Iterable[Body]) -> Generator[Piece | Finish, None, Body]:
        url = f"{self._client.address.api}/completions"
        return self._client.generate(url, bodies, Chunk, partial(read_chunks, job), job, "structured_outputs")

    def _bodies(self, job: Job) -> Iterator[Body]:
        """Each asks for less than the one before."""
        bare = {**required_fields(job, self._model), "prompt": without_bos(job.prompt, self.traits)}
        if self._is_vllm:
            usual = {**bare, **optional_fields(job), **_VLLM_FIELDS, "prompt": job.prompt}
        else:
            usual = {**bare, **optional_fields(job)} if self._takes_optional_fields else bare
        odds: Body = {}
        if self.abilities.probabilities and (job.logprobs or job.alternatives):
            odds = {"logprobs": min(job.alternatives or 1, _MOST_ALTERNATIVES)}
        if self.abilities.grammar and job.grammar is not None:
            grammar = to_gbnf(job.grammar)
            if self._takes_tags:
                yield {**usual, **odds, **_as_tag(grammar)}
            constraint = {"structured_outputs": {"grammar": grammar}}
            yield {**usual, **odds, **constraint}
            yield {**usual, **constraint}
        yield {**usual, **odds}
        yield usual
        yield bare

    def _tried_abilities(self) -> Abilities:
        """Endpoints ignore fields that they do not know, so only a trial shows what they obey."""
        try:
            with _briefly() as cancel:
                pieces = [item for item in self._complete(replace(_TRIAL, cancel=cancel)) if isinstance(item, Piece)]
        except Refused:
            raise
        except (Cancelled, EngineError):
            # An engine that is busy now is taken at its word.
            return replace(self.abilities, grammar=self._is_vllm, probabilities=self._is_vllm, scoring=self._counts)
        return replace(
            self.abilities,
            grammar=_text_of(pieces) == _TRIAL_TEXT,
            probabilities=any(piece.logprob is not None for piece in pieces),
            scoring=self._counts and self._scores(),
        )

    def _scores(self) -> bool:
        try:
            with _briefly() as cancel:
                self.score(Scoring("I saw", [f" {_TRIAL_TEXT}"], cancel))
        except (Cancelled, EngineTimeoutError):
            return True
        except EngineError:
            return False
        return True

    def _obeys_tags(self) -> bool:
        """Only xgrammar knows this kind of tag, and a server may have been set to use another library."""
        body = {**required_fields(_TRIAL, self._model), "prompt": _TRIAL.prompt, **_as_tag(to_gbnf(_TRIAL_GRAMMAR))}
        try:
            with _briefly() as cancel:
                return _text_of(self._send(replace(_TRIAL, cancel=cancel), [body])) == _TRIAL_TEXT
        except (Cancelled, EngineError):
            return False

    def _traits(self, listed: ListedModel, added: _VllmTokens | None) -> ModelTraits:
        name = listed.root or listed.id
        url = f"{self._client.address.root}/tokenizer_info"  # there only with --enable-tokenizer-info-endpoint
        tokenizer = (added and self._client.fetch_if_offered(url, TokenizerInfo)) or TokenizerInfo()
        template = tokenizer.template
        if template is None:
            turns = [{"role": "system", "content": "A"}, {"role": "user", "content": "B"}]
            sample = added and self._tokenize(messages=turns, return_token_strs=True)
            template = template_like("".join(sample and sample.token_strs or ()), name)
        bos = added.token_strs[0] if added and added.token_strs else ""
        return ModelTraits(
            name=short_name(listed.id) or "vllm",
            parameters=parameters_in(name),
            chat_template=template,
            bos=bos,
            eos=tokenizer.eos,
            wants_bos=bool(bos),
            special_tokens=tokenizer.special_tokens,
        )

    def _tokenize(self, **fields: Any) -> _VllmTokens | None:
        body = {"model": self._model or None, **fields}
        return self._client.fetch_if_offered(f"{self._client.address.root}/tokenize", _VllmTokens, body)

    def _ids(self, text: str) -> Tokens:
        body = {"model": self._model or None, "prompt": text, "add_special_tokens": False}
        return self._client.fetch(f"{self._client.address.root}/tokenize", _VllmIds, body).tokens


def _as_tag(grammar: str) -> Body:
    """Under a plain grammar vLLM masks every special token, and a call's marker may be one. Under a tag it does not."""
    tag = {"type": "structural_tag", "format": {"type": "grammar", "grammar": grammar}}
    return {"structured_outputs": {"structural_tag": json.dumps(tag)}}


def _text_of(items: Iterable[Piece | Finish]) -> str:
    return "".join(item.text for item in items if isinstance(item, Piece)).strip()


@contextmanager
def _briefly() -> Iterator[threading.Event]:
    """An event that cancels a trial which takes too long."""
    cancel = threading.Event()
    timer = threading.Timer(_TRIAL_SECONDS, cancel.set)
    timer.start()
    try:
        yield cancel
    finally:
        timer.cancel()
