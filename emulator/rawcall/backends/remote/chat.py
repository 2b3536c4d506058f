"""Any endpoint that speaks `/v1/chat/completions`. It applies its own template and is never sent tools."""

from collections.abc import Iterator
from functools import partial

from rawcall.backends.protocol import Abilities, Job
from rawcall.backends.remote.client import Body, Client, Output
from rawcall.backends.remote.guessing import COMMON_CONTROL_TOKENS, parameters_in, short_name, template_like
from rawcall.backends.remote.limits import with_first_accepted
from rawcall.backends.remote.openai_wire import Chunk, find_model, optional_fields, read_chunks, required_fields
from rawcall_templates.traits import ModelTraits

_TURN_OPENERS = ("<|im_start|>", "<|start_header_id|>", "<|end_header_id|>", "<start_of_turn>", "[INST]", "[/INST]")


class ChatBackend:
    abilities = Abilities(concurrent=True)

    def __init__(self, client: Client, model: str | None, context_size: int | None) -> None:
        self._client = client
        listed = find_model(client, model)
        self._model = listed.id
        self._takes_optional_fields = self._takes_system_role = True
        self.context_size = min(filter(None, (context_size, listed.max_model_len)), default=None)
        self.traits = ModelTraits(
            name=short_name(listed.id) or "chat",
            parameters=parameters_in(listed.root or listed.id),
            chat_template=template_like("<|im_start|>"),  # only its turns are sent, and this layout allows every role
            special_tokens=(*COMMON_CONTROL_TOKENS, *_TURN_OPENERS),
        )

    def count_tokens(self, text: str) -> None:
        return None

    def close(self) -> None:
        self._client.close()

    def generate(self, job: Job) -> Output:
        # With no limit, an endpoint writes until its context is full. A few insist on one.
        generous = [False] if job.open_ended else []
        return with_first_accepted(generous, True, [] if generous else [False], partial(self._complete, job))

    def _complete(self, job: Job, limited: bool) -> Output:
        url = f"{self._client.address.api}/chat/completions"
        read = partial(read_chunks, job)
        sent = yield from self._client.generate(url, self._bodies(job, limited), Chunk, read, job, "response_format")
        if "stream_options" not in sent:
            self._takes_optional_fields = False
        if len(sent["messages"]) < len(job.chat):
            self._takes_system_role = False

    def _bodies(self, job: Job, limited: bool) -> Iterator[Body]:
        """Each asks for less than the one before."""
        ways = (job.chat, _without_system(job.chat)) if self._takes_system_role else (_without_system(job.chat),)
        for chat in ways:
            messages = [{"role": role, "content": text} for role, text in chat]
            bare = {**required_fields(job, self._model), "messages": messages}
            if not limited:
                del bare["max_tokens"]
            usual = {**bare, **optional_fields(job)} if self._takes_optional_fields else bare
            if job.json_schema is not None:
                named = {"name": "reply", "schema": job.json_schema}
                yield {**usual, "response_format": {"type": "json_schema", "json_schema": named}}
            yield usual
            yield bare


def _without_system(chat: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
    """For templates, such as Gemma's and Mistral's first, in which only users and the assistant take turns."""
    turns: list[tuple[str, str]] = []
    for role, text in chat:
        role = "user" if role == "system" else role
        if turns and turns[-1][0] == role:
            text = f"{turns.pop()[1]}\n\n{text}"
        turns.append((role, text))
    return tuple(turns)
