"""OpenAI's older Completions: a text is continued as it stands, with no template and no tools."""

from typing import Literal

from pydantic import Field

from rawcall.server.failures import unsupported
from rawcall.server.wire.chat import StreamOptions
from rawcall.server.wire.chat_writer import CompletionWriter
from rawcall.server.wire.reading import Items, Json, TokenCount, TurnInput, TurnRequest, refuse_fields

_UNSUPPORTED = {
    "echo": "repeating the prompt in the reply is not supported",
    "logit_bias": "token biases are not supported",
    "suffix": "insertion is not supported: spell out the model's own fill-in-the-middle markers in the prompt",
    "tools": "this endpoint only continues text: use /v1/chat/completions",
}


class CompletionRequest(TurnRequest):
    """OpenAI's Completions, for one prompt."""

    prompt: str | Items[str] = Field(examples=["Once upon a time"])
    max_tokens: TokenCount | None = None
    seed: int | None = None
    stop: str | Items[str] | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None

    @classmethod
    def refuse_unsupported(cls, body: Json) -> None:
        refuse_fields(body, _UNSUPPORTED)
        if (logprobs := body.get("logprobs")) is not None and logprobs is not False:  # 0 asks for the chosen token's
            raise unsupported("logprobs", "log probabilities are not supported")
        for name in ("n", "best_of"):
            if body.get(name) not in (None, 1):
                raise unsupported(name, f"only {name}=1 is supported: send one request for each choice")
        if isinstance(prompt := body.get("prompt"), list) and (len(prompt) != 1 or not isinstance(prompt[0], str)):
            raise unsupported("prompt", "send one text in each request, not token ids or several texts")

    def turn_input(self, model: str) -> TurnInput:
        prompt = self.prompt if isinstance(self.prompt, str) else self.prompt[0]
        writer = CompletionWriter(model, include_usage=bool(self.stream_options and self.stream_options.include_usage))
        return self._turn(prompt, {"max_tokens": self.max_tokens, "seed": self.seed, "stop": self.stop}, writer)
