"""vLLM, through `/v1/completions`, and any plain endpoint of that shape."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import BaseModel

from rawcall.backends.protocol import Abilities, Job, Piece
from rawcall.backends.remote.client import Body, Client, Output
from rawcall.backends.remote.failures import Refused
from rawcall.backends.remote.guessing import (
    COMMON_CONTROL_TOKENS,
    parameters_in,
    short_name,
    template_like,
    without_bos,
)
from rawcall.backends.remote.openai_wire import (
    Chunk,
    ListedModel,
    find_model,
    optional_fields,
    read_chunks,
    required_fields,
)
from rawcall.errors import Cancelled, ContextOverflowError, EngineError
from rawcall.grammar.gbnf import to_gbnf
from rawcall.grammar.nodes import Exact
from rawcall_templates.traits import ModelTraits

_MOST_ALTERNATIVES = 20  # vLLM's default for --max-logprobs
_TRIAL_TEXT = "7 owls"
_TRIAL = Job("A", max_tokens=8, grammar=Exact(_TRIAL_TEXT), logprobs=True)
_TRIAL_SECONDS = 10.0
_VLLM_FIELDS = {
    "add_special_tokens": False,  # the prompt spells out its own BOS
    "skip_special_tokens": False,  # a call's marker may be a control token
    "spaces_between_special_tokens": False,
    "top_k": -1,  # this and the next would otherwise come from the checkpoint's generation config
    "repetition_penalty": 1.0,
}


class _Tokens(BaseModel):
    count: int
    token_strs: list[str] | None = None


class _Tokenizer(BaseModel):
    chat_template: Any = None  # a list where there are several
    eos_token: Any = None
    added_tokens_decoder: dict[str, dict[str, Any]] = {}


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
        self.abilities = Abilities(prefill=True, grammar=True, probabilities=True, concurrent=True)
        self.abilities = self._tried_abilities()

    def count_tokens(self, text: str) -> int | None:
        tokens = self._tokenize(prompt=text, add_special_tokens=False) if self._counts else None
        return None if tokens is None else tokens.count

    def close(self) -> None:
        self._client.close()

    def generate(self, job: Job) -> Output:
        try:
            yield from self._complete(job)
        except ContextOverflowError:
            # Where other engines stop at the end of the context, vLLM refuses a reply that might reach it.
            length = self.count_tokens(job.prompt)
            if length is None or self._limit is None or not 0 < self._limit - length < job.max_tokens:
                raise
            yield from self._complete(replace(job, max_tokens=self._limit - length))

    def _complete(self, job: Job) -> Output:
        url = f"{self._client.address.api}/completions"
        sent = yield from self._client.generate(url, self._bodies(job), Chunk, partial(read_chunks, job), job.cancel)
        if "stream_options" not in sent:
            self._takes_optional_fields = False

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
            constraint = {"structured_outputs": {"grammar": to_gbnf(job.grammar)}}
            yield {**usual, **odds, **constraint}
            yield {**usual, **constraint}
        yield {**usual, **odds}
        yield usual
        yield bare

    def _tried_abilities(self) -> Abilities:
        """Endpoints ignore fields that they do not know, so only a trial shows what they obey."""
        trial = replace(_TRIAL, cancel=threading.Event())
        timer = threading.Timer(_TRIAL_SECONDS, trial.cancel.set)
        timer.start()
        try:
            pieces = [item for item in self._complete(trial) if isinstance(item, Piece)]
        except Refused:
            raise
        except (Cancelled, EngineError):
            # An engine that is busy now is taken at its word.
            return replace(self.abilities, grammar=self._is_vllm, probabilities=self._is_vllm)
        finally:
            timer.cancel()
        return replace(
            self.abilities,
            grammar="".join(piece.text for piece in pieces).strip() == _TRIAL_TEXT,
            probabilities=any(piece.logprob is not None for piece in pieces),
        )

    def _traits(self, listed: ListedModel, added: _Tokens | None) -> ModelTraits:
        name = listed.root or listed.id
        url = f"{self._client.address.root}/tokenizer_info"  # there only with --enable-tokenizer-info-endpoint
        tokenizer = (added and self._client.fetch_if_offered(url, _Tokenizer)) or _Tokenizer()
        template = tokenizer.chat_template
        if not isinstance(template, str):
            turns = [{"role": "system", "content": "A"}, {"role": "user", "content": "B"}]
            sample = added and self._tokenize(messages=turns, return_token_strs=True)
            template = template_like("".join(sample and sample.token_strs or ()), name)
        bos = added.token_strs[0] if added and added.token_strs else ""
        special = tuple(str(token.get("content", "")) for token in tokenizer.added_tokens_decoder.values())
        return ModelTraits(
            name=short_name(listed.id) or "vllm",
            parameters=parameters_in(name),
            chat_template=template,
            bos=bos,
            eos=tokenizer.eos_token if isinstance(tokenizer.eos_token, str) else "",
            wants_bos=bool(bos),
            special_tokens=tuple(token for token in special if token.strip()) or COMMON_CONTROL_TOKENS,
        )

    def _tokenize(self, **fields: Any) -> _Tokens | None:
        body = {"model": self._model or None, **fields}
        return self._client.fetch_if_offered(f"{self._client.address.root}/tokenize", _Tokens, body)
