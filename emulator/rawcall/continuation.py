"""Plain text completion: the model continues a prompt that the caller has written in full."""

import threading
from collections.abc import Callable, Sequence
from contextlib import closing

from rawcall.backends.protocol import Backend, Finish, Job, Piece, Scoring
from rawcall.errors import ContextOverflowError, RequestError
from rawcall.reply import Event, Outcome, Reply, TextDelta, Trace, Usage
from rawcall.request import Options, read_request
from rawcall.turn.plan import ROOM_IF_UNKNOWN, measure
from rawcall.turn.stops import StopFilter
from rawcall_templates.messages import Message

BackendWork = Callable[[Backend, Callable[[Event], None], threading.Event], Reply]

_OPTIONS = ("max_tokens", "temperature", "top_p", "seed", "stop")


def continuation_of(backend: Backend, bos: str, prompt: str, options: Options) -> tuple[BackendWork, int]:
    """The work to run, and the prompt's length. Control tokens in the prompt are the caller's own, and stay."""
    if others := sorted(options.keys() - set(_OPTIONS)):
        raise RequestError(f"a raw prompt takes no {others[0]!r}: the options are {', '.join(_OPTIONS)}")
    if not isinstance(prompt, str) or not prompt:
        raise RequestError("the prompt must be a string that is not empty")
    request, context = read_request(prompt, options), backend.context_size
    given = request.messages[0].text
    text = given if given.startswith(bos) else bos + given
    length = measure(backend.count_tokens, context, text)
    if context is not None and length >= context:
        raise ContextOverflowError(f"the prompt takes {length} tokens and the context holds {context}")
    room = min(request.max_tokens or context, context - length) if context else request.max_tokens or ROOM_IF_UNKNOWN

    def work(admitted: Backend, emit: Callable[[Event], None], cancel: threading.Event) -> Reply:
        stops, finish, sent = StopFilter(request.stop), Finish("stop"), []
        job = Job(
            text,
            room,
            (("user", given),),
            temperature=request.temperature,
            top_p=request.top_p,
            seed=request.seed,
            cancel=cancel,
        )

        def send(ready: str) -> None:
            sent.append(ready)
            if ready:
                emit(TextDelta(ready))

        with closing(admitted.generate(job)) as items:
            for item in items:
                if isinstance(item, Piece):
                    send(stops.feed(item.text))
                else:
                    finish = item
                if stops.met is not None:
                    break
        usage = Usage(finish.prompt_tokens or length, finish.completion_tokens or len(sent))
        send(stops.flush())
        trace = Trace(text, evaluated_tokens=finish.evaluated_tokens or 0, stop_sequence=stops.met)
        outcome = Outcome("length" if finish.reason == "length" else "answer", stop_sequence=stops.met)
        return Reply(Message("assistant", "".join(sent)), finish.reason, usage, trace, outcome)

    return work, length


def scoring_of(
    backend: Backend, bos: str, prompt: str, continuations: Sequence[str], cancel: threading.Event
) -> Scoring:
    if not backend.abilities.scoring:
        raise RequestError("this backend cannot score texts: use a local model, llama-server or vLLM")
    if not isinstance(prompt, str) or not prompt:
        raise RequestError("the prompt must be a string that is not empty")
    if not isinstance(continuations, list | tuple) or not all(isinstance(text, str) for text in continuations):
        raise RequestError("the continuations must be a list of strings")
    return Scoring(prompt if prompt.startswith(bos) else bos + prompt, continuations, cancel)
