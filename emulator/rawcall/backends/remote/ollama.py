"""Ollama, through `/api/generate` in raw mode."""

import logging
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import BaseModel, Field

from rawcall.backends.protocol import Abilities, Finish, Job, Piece
from rawcall.backends.remote.client import Client, Output
from rawcall.backends.remote.guessing import COMMON_CONTROL_TOKENS, short_name, template_like, without_bos
from rawcall.backends.remote.ollama_layout import Conversation, template_from_samples
from rawcall.backends.remote.openai_wire import ReasoningJoiner, only_model
from rawcall.errors import ContextOverflowError
from rawcall_templates.traits import ModelTraits

_FIRST_WITH_LOGPROBS = (0, 12, 11)
_MOST_ALTERNATIVES = 20
_LARGEST_DEFAULT_CONTEXT = 8192  # Ollama sets memory aside for all of it
_SPECIAL_KINDS = {2, 3, 4}  # GGUF's unknown, control and user-defined tokens
_RENDERER = re.compile(r"^RENDERER\s+(\S+)", re.MULTILINE)
_BARE_TEMPLATE = re.compile(r"\s*(\{\{-?\s*\.Prompt\s*-?\}\})?\s*")
_log = logging.getLogger("rawcall.engine")


class _Version(BaseModel):
    version: str


class _Tag(BaseModel):
    name: str


class _Tags(BaseModel):
    models: list[_Tag]


class _Metadata(BaseModel, extra="allow"):
    architecture: str = Field("", alias="general.architecture")
    parameters: int | None = Field(None, alias="general.parameter_count")
    chat_template: str | None = Field(None, alias="tokenizer.chat_template")
    tokens: list[str] | None = Field(None, alias="tokenizer.ggml.tokens")
    kinds: list[int] | None = Field(None, alias="tokenizer.ggml.token_type")
    bos: int = Field(-1, alias="tokenizer.ggml.bos_token_id")
    eos: int = Field(-1, alias="tokenizer.ggml.eos_token_id")
    wants_bos: bool = Field(True, alias="tokenizer.ggml.add_bos_token")

    @property
    def trained_context(self) -> int | None:
        length = (self.model_extra or {}).get(f"{self.architecture}.context_length")
        return length if isinstance(length, int) else None

    def spelled(self, token: int) -> str:
        return self.tokens[token] if self.tokens and 0 <= token < len(self.tokens) else ""


class _Description(BaseModel):
    template: str = ""
    parameters: str = ""
    modelfile: str = ""
    metadata: _Metadata = Field(default_factory=lambda: _Metadata.model_validate({}), alias="model_info")


class _Rendering(BaseModel):
    rendered_template: str = ""


class _Rendered(BaseModel):
    rendering: _Rendering = Field(alias="_debug_info")


class _OllamaOdds(BaseModel):
    token: str
    logprob: float
    top_logprobs: tuple["_OllamaOdds", ...] = ()


class _OllamaChunk(BaseModel):
    done: bool
    response: str = ""
    thinking: str = ""
    done_reason: str | None = None
    logprobs: list[_OllamaOdds] | None = None
    prompt_eval_count: int | None = None
    eval_count: int | None = None


class OllamaBackend:
    def __init__(self, client: Client, model: str | None, context_size: int | None) -> None:
        self._client = client
        api = f"{client.address.root}/api"
        self._model = model or only_model(client, [tag.name for tag in client.fetch(f"{api}/tags", _Tags).models])
        description = client.fetch(f"{api}/show", _Description, {"model": self._model, "verbose": True})

        configured = re.search(r"^num_ctx\s+(\d+)", description.parameters, re.MULTILINE)
        wanted = context_size or (int(configured[1]) if configured else _LARGEST_DEFAULT_CONTEXT)
        self._size = min(wanted, description.metadata.trained_context or wanted)
        self.context_size: int | None = self._size
        self.traits = _traits(self._model, description.metadata, self._template(description))

        release = client.fetch_if_offered(f"{api}/version", _Version)
        version = tuple(map(int, re.findall(r"\d+", release.version)[:3])) if release else ()
        self.abilities = Abilities(prefill=True, probabilities=version >= _FIRST_WITH_LOGPROBS, concurrent=True)

    def count_tokens(self, text: str) -> None:
        return None

    def close(self) -> None:
        self._client.close()

    def generate(self, job: Job) -> Output:
        if len(job.prompt.split()) >= self._size:  # a word is at least one token
            raise self._overflow()
        body: dict[str, Any] = {
            "model": self._model,
            "prompt": without_bos(job.prompt, self.traits),
            "raw": True,
            "stream": True,
            # Otherwise the start of a long prompt, where the tools are, is dropped without a word.
            "truncate": False,
            "shift": False,
            "think": False,  # which in raw mode only leaves the reasoning where it is, between its tags
            "options": {
                "num_ctx": self._size,
                "num_predict": job.max_tokens,
                "temperature": job.temperature,
                "top_p": job.top_p,
                "seed": -1 if job.seed is None else job.seed % 2**31,
                # What is left out here is taken from the Modelfile.
                "top_k": 0,
                "min_p": 0.0,
                "repeat_penalty": 1.0,
                "presence_penalty": 0.0,
                "frequency_penalty": 0.0,
                "stop": [],
            },
        }
        if self.abilities.probabilities and (job.logprobs or job.alternatives):
            body |= {"logprobs": True, "top_logprobs": min(job.alternatives, _MOST_ALTERNATIVES)}
        bodies = [body] if job.json_schema is None else [{**body, "format": job.json_schema or "json"}, body]
        url = f"{self._client.address.root}/api/generate"
        yield from self._client.generate(url, bodies, _OllamaChunk, partial(self._read, job), job, "format")

    def _template(self, description: _Description) -> str | None:
        """Ollama lays a prompt out with the GGUF's Jinja template, with one in Go's language, or with Go code."""
        template, renderer = description.template, _RENDERER.search(description.modelfile)
        if jinja := description.metadata.chat_template or ("{%" in template and template):
            return jinja
        if not renderer and (known := template_like(template)):
            return known
        if not renderer and _BARE_TEMPLATE.fullmatch(template):
            return template_like("", self._model)
        found = template_from_samples(self._render) or template_like("", f"{self._model} {renderer and renderer[1]}")
        if found is None:
            _log.warning(
                "%s does not show how %s is prompted: name a layout with --template", self._client.name, self._model
            )
        return found

    def _render(self, messages: Conversation, think: bool) -> str:
        """A version without this undocumented switch writes one token instead."""
        options = {"num_ctx": self._size, "num_predict": 1}  # another size would load the model twice
        body = {"model": self._model, "messages": messages, "stream": False, "think": think, "options": options}
        url = f"{self._client.address.root}/api/chat"
        reply = self._client.fetch_if_offered(url, _Rendered, {**body, "_debug_render_only": True})
        return reply.rendering.rendered_template if reply else ""

    def _read(self, job: Job, chunks: Iterator[_OllamaChunk]) -> Iterator[Piece | Finish]:
        reasoning = ReasoningJoiner(opened=job.prompt.rstrip().endswith("<think>"))
        for index, chunk in enumerate(chunks):
            odds = chunk.logprobs or []
            logprob = sum(token.logprob for token in odds) if odds and job.logprobs else None
            likeliest = reversed(odds[0].top_logprobs) if odds and index == 0 else ()
            text = reasoning.joined(chunk.thinking, chunk.response, last=chunk.done)
            yield Piece(text, logprob, {other.token: other.logprob for other in likeliest})
            if chunk.done:
                if self._was_truncated(job.prompt, chunk.prompt_eval_count or 0):
                    raise self._overflow()
                cut = chunk.done_reason == "length"
                yield Finish("length" if cut else "stop", chunk.prompt_eval_count, chunk.eval_count)

    def _was_truncated(self, prompt: str, counted: int) -> bool:
        """Versions that ignore `truncate` cut a prompt down to the context, or to about half of it."""
        return counted >= self._size or 0.45 * self._size <= counted < len(prompt.split())

    def _overflow(self) -> ContextOverflowError:
        return ContextOverflowError(f"the prompt does not fit the engine's context of {self._size} tokens")


def _traits(name: str, metadata: _Metadata, template: str | None) -> ModelTraits:
    kinds = zip(metadata.tokens or (), metadata.kinds or (), strict=False)
    special = tuple(token for token, kind in kinds if kind in _SPECIAL_KINDS and token.strip(" \n\t▁"))
    return ModelTraits(
        name=short_name(name).removesuffix(":latest"),
        parameters=metadata.parameters,
        chat_template=template,
        bos=metadata.spelled(metadata.bos),
        eos=metadata.spelled(metadata.eos),
        wants_bos=metadata.wants_bos,
        special_tokens=special or COMMON_CONTROL_TOKENS,
    )
