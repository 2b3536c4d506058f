"""Scores on llama-server, which gives no probabilities for a prompt's tokens, only for those that it generates.

So the continuations are walked as a tree. Each request finds all but its last token in the server's cache, forces one
next token with a bias, and gets the probabilities from before the bias. A grammar could force a whole continuation
at once, but it is no faster, and it can force neither an end token nor a part of a character.
"""

from collections import defaultdict
from collections.abc import Collection

from pydantic import BaseModel

from rawcall.backends.remote.client import Body, Client
from rawcall.backends.remote.scoring import Tokens, TokenScoring
from rawcall.errors import EngineError

_FORCING_BIAS = 1000.0
_LISTED_AT_A_FORK = 256  # costs less than one more token, and usually holds the other branches
_LIST_GROWTH = 16
_LEAST_LOGPROB = -104.0  # the server's float32 probabilities are zero below this


class _Listed(BaseModel):
    id: int
    logprob: float | None  # null for minus infinity


class _Generated(_Listed):
    top_logprobs: list[_Listed] = []


class _ScoredCompletion(BaseModel):
    completion_probabilities: list[_Generated]


class LlamaScorer:
    def __init__(self, client: Client, routing: Body, vocabulary_size: int, fragments: Collection[int]) -> None:
        """`fragments` are the tokens that hold part of a character. The server reports nothing when it writes one."""
        self._client = client
        self._routing = routing
        self._vocabulary_size = vocabulary_size
        self._fragments = fragments
        self._whole_token = next(token for token in range(vocabulary_size + 1) if token not in fragments)

    def score(self, scoring: TokenScoring) -> list[float]:
        followers: defaultdict[Tokens, set[int]] = defaultdict(set)
        for path in scoring.paths:
            for length, token in enumerate(path):
                followers[path[:length]].add(token)
        # Sorted is depth first, in which order each node's parent is still in the cache.
        odds = {node: self._next_odds(scoring.start + node, followers[node]) for node in sorted(followers)}
        return [sum(odds[path[:length]][token] for length, token in enumerate(path)) for path in scoring.paths]

    def _next_odds(self, prompt: Tokens, wanted: set[int]) -> dict[int, float]:
        found: dict[int, float] = {}
        listed = 1 if len(wanted) == 1 and wanted.isdisjoint(self._fragments) else _LISTED_AT_A_FORK
        while missing := wanted - found.keys():
            forcible = [token for token in missing if token not in self._fragments]
            odds = self._ask(prompt, min(forcible, default=self._whole_token), listed)
            if missing.isdisjoint(odds) and (forcible or listed >= self._vocabulary_size):
                raise EngineError(f"{self._client.name} left out the probability of a token that it was asked for")
            found |= {token: odds[token] for token in missing & odds.keys()}
            if listed < self._vocabulary_size and any(token in self._fragments for token in wanted - found.keys()):
                listed *= _LIST_GROWTH
        return found

    def _ask(self, prompt: Tokens, forced: int, listed: int) -> dict[int, float]:
        body = {
            **self._routing,
            "prompt": prompt,
            "n_predict": 1,
            "cache_prompt": True,
            "n_probs": listed,
            "logit_bias": [[forced, _FORCING_BIAS]],
            "temperature": 0.0,
            "top_k": 1,
            "samplers": ["top_k"],
            "response_fields": ["completion_probabilities"],
        }
        reply = self._client.fetch(f"{self._client.address.root}/completion", _ScoredCompletion, body)
        return {
            token.id: _LEAST_LOGPROB if token.logprob is None else max(token.logprob, _LEAST_LOGPROB)
            for generated in reply.completion_probabilities[:1]
            for token in (*generated.top_logprobs, generated)
        }
