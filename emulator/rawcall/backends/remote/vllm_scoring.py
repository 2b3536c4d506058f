"""Scores on vLLM, from the probabilities of a prompt's own tokens."""

from pydantic import BaseModel

from rawcall.backends.remote.client import Client
from rawcall.backends.remote.scoring import TokenScoring
from rawcall.errors import EngineError

_TOKENS_IN_A_REQUEST = 100_000  # the reply describes each one, the prefix's too, in about 80 bytes


class _PromptLogprob(BaseModel):
    logprob: float


class _ScoredPrompt(BaseModel):
    index: int
    prompt_logprobs: list[dict[int, _PromptLogprob] | None]


class _ScoredPrompts(BaseModel):
    choices: list[_ScoredPrompt]


def score_prompts(client: Client, model: str, scoring: TokenScoring) -> list[float]:
    """The continuations go in one request where they can, so that vLLM reads them as a batch."""
    start, paths = scoring.start, [path for path in dict.fromkeys(scoring.paths) if path]
    count = max(1, _TOKENS_IN_A_REQUEST // (len(start) + max(map(len, paths), default=0)))
    scores = {}
    for batch in (paths[first : first + count] for first in range(0, len(paths), count)):
        prompts = [start + path for path in batch]
        body = {"model": model or None, "prompt": prompts, "max_tokens": 1, "temperature": 0.0, "prompt_logprobs": 0}
        reply = client.fetch(f"{client.address.api}/completions", _ScoredPrompts, body)
        odds = {choice.index: choice.prompt_logprobs for choice in reply.choices}
        try:
            for index, path in enumerate(batch):
                places = enumerate(path, len(start))
                scores[path] = sum((odds[index][place] or {})[token].logprob for place, token in places)
        except LookupError:
            raise EngineError(f"{client.name} left out the probability of a token that it was asked for") from None
    return [scores[path] if path else 0.0 for path in scoring.paths]
