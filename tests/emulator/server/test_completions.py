"""The older Completions, through the official SDK."""

import openai
import pytest
from openai.types import Completion

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")

RAW = '  <think>x</think>[get_weather(city="Paris")] and so on'


def test_the_prompt_is_continued_as_it_stands_whole_and_streamed(server, script):
    model = script(f"{RAW}END more")
    request = {"model": "any", "prompt": [model.question], "stop": "END"}
    whole = Completion.model_validate(server.http.post("/v1/completions", json=request).json())
    assert (whole.choices[0].text, whole.choices[0].finish_reason, model.prompt) == (RAW, "stop", model.question)
    *chunks, last = server.openai.completions.create(**request, stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].text for chunk in chunks) == RAW
    assert (chunks[-1].choices[0].finish_reason, last.usage) == ("stop", whole.usage)


def test_sampling_and_the_cap_apply(server, script):
    model = script("word " * 50)
    options = {"temperature": 0.5, "top_p": 0.9, "seed": 7, "max_tokens": 5}
    reply = server.openai.completions.create(model="any", prompt=model.question, **options)
    assert (reply.choices[0].finish_reason, model.sampling) == ("length", (0.5, 0.9, 7, 5))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"prompt": [1, 2]}, "token ids"),
        ({"prompt": ["a", "b"]}, "one text"),
        ({"prompt": "word " * 9000}, "context_length_exceeded"),
        ({"suffix": "end"}, "insertion"),
        ({"logprobs": 0}, "log probabilities"),
        ({"echo": True}, "echo"),
        ({"best_of": 2}, "best_of=1"),
    ],
)
def test_what_cannot_be_done_is_a_400_that_says_why(server, fields, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        server.openai.completions.create(**{"model": "any", "prompt": "Once", **fields})
