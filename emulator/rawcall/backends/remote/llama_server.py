"""llama.cpp's server, through `/completion`."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlencode

from pydantic import BaseModel

from rawcall.backends.cancelling import cancelled_by
from rawcall.backends.known_scores import KnownScores
from rawcall.backends.protocol import Abilities, Finish, Job, Piece, Scoring
from rawcall.backends.remote.client import Client, Output
from rawcall.backends.remote.guessing import short_name, without_bos
from rawcall.backends.remote.llama_scoring import LlamaScorer
from rawcall.backends.remote.scoring import Tokens, tokenized
from rawcall.grammar.forced import split_forced
from rawcall.grammar.gbnf import to_gbnf
from rawcall_templates.traits import ModelTraits

_MARKER = re.compile(r"<\|\S+?\|>|<[^<>\s]*[^\W\d_][^<>\s]*>|\[/?[A-Z][A-Za-z_0-9]+\]")
_CALL_MARKERS = ("<tool_call>", "</tool_call>", "[TOOL_CALLS]", "<|python_tag|>")
_LAST_FIELDS = ["content", "stop", "stop_type", "tokens_evaluated", "tokens_predicted", "timings"]


class _GenerationSettings(BaseModel):
    n_ctx: int | None = None


class _Properties(BaseModel):
    default_generation_settings: _GenerationSettings
    chat_template: str | None = None
    bos_token: str = ""
    eos_token: str = ""
    model_alias: str = ""
    model_path: str = ""


class _Sizes(BaseModel):
    n_vocab: int = 0
    n_params: int | None = None


class _LlamaModel(BaseModel):
    id: str = ""
    meta: _Sizes | None = None


class _LlamaModels(BaseModel):
    data: list[_LlamaModel]


class _LlamaTokens(BaseModel):
    tokens: list[Any]  # ids, or objects with an id and a piece; there can be too many to make a model of each


class _LlamaIds(BaseModel):
    tokens: Tokens


class _LlamaOdds(BaseModel):
    id: int = -1
    token: str = ""
    logprob: float | None = None
    top_logprobs: tuple["_LlamaOdds", ...] = ()


class _Timings(BaseModel):
    prompt_n: int | None = None


class _LlamaChunk(BaseModel):
    content: str
    stop: bool = False
    stop_type: str | None = None
    completion_probabilities: tuple[_LlamaOdds, ...] = ()
    tokens_evaluated: int | None = None
    tokens_predicted: int | None = None
    timings: _Timings | None = None


class LlamaServerBackend:
    def __init__(self, client: Client, model: str | None, context_size: int | None) -> None:
        self._client = client
        self._root = client.address.root
        self._routing = {"model": model} if model else {}  # for a server that holds several
        properties = client.fetch(f"{self._root}/props?{urlencode(self._routing)}".removesuffix("?"), _Properties)
        limits = (context_size, properties.default_generation_settings.n_ctx)
        self.context_size = min(filter(None, limits), default=None)
        sizes = self._sizes(model)

        added = self._tokenize(content="", add_special=True)
        self._counts = added is not None
        pieces = self._spelled_vocabulary(sizes.n_vocab)
        self._special = self._special_tokens(pieces, properties.chat_template or "")
        fragments = frozenset(token for token, piece in enumerate(pieces) if piece is None)
        self._known_scores = KnownScores()
        self._scorer = LlamaScorer(client, self._routing, len(pieces), fragments)
        self.abilities = Abilities(prefill=True, grammar=True, probabilities=True, concurrent=True, scoring=any(pieces))
        bos, eos = properties.bos_token, properties.eos_token
        markers = self._special.values() or _MARKER.findall(properties.chat_template or "")
        name = model or properties.model_alias or properties.model_path or "llama-server"
        self.traits = ModelTraits(
            name=short_name(name),
            parameters=sizes.n_params,
            chat_template=properties.chat_template or None,
            bos=bos,
            eos=eos,
            wants_bos=added != [] and bool(bos),
            special_tokens=tuple(dict.fromkeys(filter(None, (*markers, bos, eos)))),
        )
        # Each is tokenized again for every request, so the hundreds of numbered spare tokens are left out.
        in_use = (token for token in self.traits.special_tokens if not re.search(r"\d", token))
        self._preserved = frozenset((*in_use, *_CALL_MARKERS))

    def count_tokens(self, text: str) -> int | None:
        tokens = self._tokenize(content=without_bos(text, self.traits), add_special=True) if self._counts else None
        return None if tokens is None else len(tokens)

    def close(self) -> None:
        self._client.close()

    def generate(self, job: Job) -> Output:
        """The server would write even a tool's name token by token, so what the grammar forces joins the prompt."""
        start, rest = split_forced(job.grammar) if job.grammar else ("", None)
        is_plain = not any(token in start for token in self.traits.special_tokens)  # a key may be spelled like one
        count = len(self._tokenize(content=start) or ()) if start and is_plain else 0
        if not 0 < count < job.max_tokens or job.alternatives:
            return self._complete(job)
        later = replace(job, prompt=job.prompt + start, grammar=rest, max_tokens=job.max_tokens - count)
        return _begun_with(start, count, self._complete(later))

    def _complete(self, job: Job) -> Output:
        body = {
            **self._routing,
            "prompt": without_bos(job.prompt, self.traits),
            "n_predict": job.max_tokens,
            "stream": True,
            "cache_prompt": True,
            "n_probs": job.alternatives or int(job.logprobs),
            "preserved_tokens": sorted(self._preserved),
            "response_fields": _LAST_FIELDS,
            "temperature": job.temperature,
            "top_p": job.top_p,
            "seed": -1 if job.seed is None else job.seed % (2**32 - 1),  # the last value stands for a random seed
            # The server's own defaults would change what is sampled. Greedy decoding needs no sorted vocabulary.
            "top_k": 0 if job.temperature else 1,
            "min_p": 0.0,
            "repeat_penalty": 1.0,
            "samplers": ["top_k", "temperature", "top_p"],
        }
        bodies = [{**body, "grammar": to_gbnf(job.grammar)}, body] if job.grammar else [body]
        url = f"{self._root}/completion"
        yield from self._client.generate(url, bodies, _LlamaChunk, partial(self._read, job), job, "grammar")

    def score(self, scoring: Scoring) -> list[float]:
        return self._known_scores.recall(scoring, partial(self._ask_for_scores, scoring))

    def _ask_for_scores(self, scoring: Scoring) -> list[float]:
        with cancelled_by(scoring.cancel):
            return self._scorer.score(tokenized(scoring, self._ids, self.context_size))

    def _ids(self, text: str) -> Tokens:
        body = {**self._routing, "content": text}  # a list of ids gets no BOS added, so the text keeps its own
        return self._client.fetch(f"{self._root}/tokenize", _LlamaIds, body).tokens

    def _read(self, job: Job, chunks: Iterator[_LlamaChunk]) -> Iterator[Piece | Finish]:
        held: Piece | None = None
        for index, chunk in enumerate(chunks):
            # The token that ends a reply comes like any other, and only the next chunk says that it did.
            if held is not None:
                ended = chunk.stop_type == "eos"
                yield Piece("", None if job.grammar else held.logprob, held.alternatives) if ended else held
            piece, held = self._piece(job, chunk, first=index == 0), None
            if not chunk.stop and (not piece.text or piece.text in self._preserved):
                held = piece
            else:
                yield piece
            if chunk.stop:
                evaluated = chunk.timings.prompt_n if chunk.timings else None
                cut = chunk.stop_type == "limit"
                yield Finish("length" if cut else "stop", chunk.tokens_evaluated, chunk.tokens_predicted, evaluated)

    def _piece(self, job: Job, chunk: _LlamaChunk, first: bool) -> Piece:
        if not chunk.completion_probabilities:
            return Piece(chunk.content)
        odds = chunk.completion_probabilities[0]
        # In reverse, so that the likelier of two tokens with one spelling is kept. A control token comes unspelled.
        likeliest = reversed(odds.top_logprobs) if first and job.alternatives else ()
        alternatives = {
            self._special.get(other.id, other.token): other.logprob for other in likeliest if other.logprob is not None
        }
        return Piece(chunk.content, odds.logprob if job.logprobs else None, alternatives)

    def _tokenize(self, **fields: Any) -> list[Any] | None:
        reply = self._client.fetch_if_offered(f"{self._root}/tokenize", _LlamaTokens, {**self._routing, **fields})
        return None if reply is None else reply.tokens

    def _sizes(self, name: str | None) -> _Sizes:
        listing = self._client.fetch_if_offered(f"{self._root}/v1/models", _LlamaModels)
        models = listing.data if listing else []
        return next((model.meta for model in models if len(models) == 1 or model.id == name), None) or _Sizes()

    def _spelled_vocabulary(self, count: int) -> list[str | None]:
        """The server spells tokens when it is given ids for text. A part of a character comes as bytes, here None."""
        vocabulary = self._tokenize(content=list(range(count)), with_pieces=True) or ()
        pieces = (token.get("piece") if isinstance(token, dict) else None for token in vocabulary)
        return [piece if isinstance(piece, str) else None for piece in pieces]

    def _special_tokens(self, pieces: list[str | None], template: str) -> dict[int, str]:
        """The server does not tell a token's kind, so that is worked out from its spelling."""
        likely = {token: piece for token, piece in enumerate(pieces) if piece and _MARKER.fullmatch(piece)}
        # Plain text never gives a control token. What it does give is a marker or, in some vocabularies, an HTML tag.
        plain = self._tokenize(content="".join(likely.values()), parse_special=False) or ()
        from_text = {token for token in plain if isinstance(token, int)}
        return {
            token: piece
            for token, piece in likely.items()
            if token not in from_text or piece in template or re.search("[|｜_]", piece)
        }


def _begun_with(start: str, count: int, output: Output) -> Output:
    """As if the engine had written the `count` tokens of this start, and not read them."""

    def moved(tokens: int | None, by: int) -> int | None:
        return None if tokens is None else max(tokens + by, 0)

    with closing(output):
        for index, item in enumerate(output):
            if not index:
                yield Piece(start)
            if isinstance(item, Piece):
                yield item
            else:
                read, evaluated = moved(item.prompt_tokens, -count), moved(item.evaluated_tokens, -count)
                yield Finish(item.reason, read, moved(item.completion_tokens, count), evaluated, item.grammar_dropped)
