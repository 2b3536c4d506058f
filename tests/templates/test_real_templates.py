"""Every template in llama.cpp's source, from the request to the reply, on backends that follow a script.

What a model writes is taken from the template alone: it is the template's own rendering of a past reply.
"""

import json
import re
from copy import deepcopy
from dataclasses import replace
from os.path import commonprefix

import pytest
from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper

from rawcall import Emulator, ScriptedBackend
from rawcall.backends.protocol import Abilities
from rawcall.grammar.guidance import to_guidance
from rawcall.turn.settings import settings_for
from rawcall_parsers.errors import RequestError
from rawcall_templates.layouts import find_dialect, find_layout
from rawcall_templates.messages import ToolCall
from rawcall_templates.traits import ModelTraits

PROPERTIES = {
    "town": {"type": "string", "description": "Where."},
    "days": {"type": "integer", "description": "How many."},
    "units": {"type": "array", "items": {"type": "string"}, "description": "Of what."},
}
PARAMETERS = {"type": "object", "properties": PROPERTIES, "required": ["town"]}
TOOLS = [{"type": "function", "function": {"name": "forecast", "description": "The sky.", "parameters": PARAMETERS}}]
ARGUMENTS = {"days": 3, "town": "Port Louis", "units": ["mm", "km/h"]}
SYSTEM, QUESTION = {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Will it rain?"}
RESULT = {"role": "tool", "tool_call_id": "abcDEF123", "name": "forecast", "content": '{"sky": "Drizzle"}'}
SPECIAL = re.compile(r"<[|｜][^<>\s{}]{1,40}>|<\w+\|>|\[/?[A-Z_]{3,}\]|</?(?:tool_call|think|arg_\w+)>|｜DSML｜")
# The tokens that end generation, which an engine does not send.
END = re.compile(r"</s>|<\|(call|return|calls|im_end|eo[tm]_id|eot|tool_response|END_OF_TURN_TOKEN)\|?>")
KNOWN_FAULTS = {
    *(("MiniMax-M3", kind) for kind in ("parsed", "grammar")),  # its lists are not read
    ("CohereForAI-c4ai-command-r-plus-tool_use", "grammar"),  # it indents lists, and the grammar has them on one line
    ("mistralai-Mistral-Nemo-Instruct-2407", "grammar"),  # it gets Mistral v0.3's, with a space and without an id
}


class Vocabulary:
    """Single bytes, and the special tokens."""

    eos_token_id, bos_token_id = 256, None

    def __init__(self, special):
        self.ids = {token: number for number, token in enumerate(special, 257)}
        self.tokens = [
            *(bytes([byte]) for byte in range(256)),
            *(b"\xff" + text.encode() for text in ("end", *special)),
        ]
        self.special_token_ids = list(range(256, len(self.tokens)))

    def __call__(self, text):
        return list(text)


class Model(ScriptedBackend):
    """Wants to write one reply. It goes on from as much of it as a prompt has, for as long as a grammar lets it."""

    def __init__(self, traits, reply, has_grammar):
        super().__init__(self._continue, context_size=None)
        self.traits, self.reply = traits, reply
        self.abilities = Abilities(prefill=has_grammar, grammar=has_grammar)

    def _continue(self, job):
        first = self.jobs[0].prompt
        begun = next(self.reply[:size] for size in range(len(self.reply), -1, -1) if first.endswith(self.reply[:size]))
        written = (begun if begun.strip() else "") + job.prompt.removeprefix(first)
        assert self.reply.startswith(written), f"the reply was begun with {written!r}"
        rest = self.reply.removeprefix(written)
        if job.grammar is None:
            return rest
        vocabulary = Vocabulary(self.traits.special_tokens)
        parts = re.split(f"({'|'.join(map(re.escape, vocabulary.ids)) or '(?!)'})", rest)
        tokens = [
            token for part in parts for token in ([vocabulary.ids[part]] if part in vocabulary.ids else part.encode())
        ]
        matcher = LLMatcher(
            LLTokenizer(TokenizerWrapper(vocabulary)), to_guidance(job.grammar, vocabulary.ids), log_level=0
        )
        allowed, whole = b"", None
        for token in tokens:
            if not matcher.try_consume_tokens([token]):
                break
            allowed += vocabulary.tokens[token].removeprefix(b"\xff")
            whole = allowed if matcher.is_accepting() else whole
        assert whole, f"the grammar stops at {allowed!r}"
        return whole.decode()


def traits_of(source):
    special = tuple(sorted(set(SPECIAL.findall(source))))
    return ModelTraits(chat_template=source, bos="<s>", eos="</s>", special_tokens=special)


def asking(as_text, **fields):
    function = {"name": "forecast", "arguments": json.dumps(ARGUMENTS) if as_text else ARGUMENTS}
    calls = [{"id": "abcDEF123", "type": "function", "function": function}]
    return {"role": "assistant", "content": "", "reasoning_content": "", "tool_calls": calls, **fields}


def rendered(layout, *messages, prompt=True, **fields):
    """Straight from the template, with thinking on. "call" stands for a call, in the first shape that it accepts."""
    for as_text in (False, True):
        given = [asking(as_text, **fields) if message == "call" else message for message in messages]
        tools = {"tools": deepcopy(TOOLS), "functions": json.dumps([TOOLS[0]["function"]])}
        try:
            return layout.template.render(deepcopy(given), prompt, **tools, **layout.thinking.on)
        except RequestError:
            continue
    return ""


def own_reply(layout, message, last_words, **fields):
    """What the template adds to the prompt for this reply, up to a token that ends generation."""
    prompt = rendered(layout, QUESTION).partition(QUESTION["content"])[2]
    whole = rendered(layout, QUESTION, message, prompt=False, **fields).partition(QUESTION["content"])[2]
    last_tag = "<" + prompt.rpartition("<")[2]
    shared = re.sub(r"(<[^>]*|\w*(?<=\n\w))\Z", "", commonprefix([prompt, whole]))
    reply = whole.removeprefix(shared).removeprefix(last_tag if shared != prompt else "")
    if prompt.rstrip().endswith("<think>") and "</think>" not in reply:
        reply = "Hmm.\n</think>\n\n" + reply.lstrip().removeprefix("<think>").lstrip()
    end = END.search(reply, reply.find(last_words))
    return reply[: end.start()] if end else reply


def faults_of(traits):
    own = find_layout("gguf", traits)
    if "The sky." not in rendered(own, QUESTION):
        return None

    def complete(text, has_grammar=False, messages=(QUESTION,)):
        emulator = Emulator(Model(traits, text, has_grammar), thinking=True, max_retries=0)
        return emulator.complete(deepcopy(list(messages)), tools=TOOLS)

    faults = {}
    prompt = complete("Yes.", messages=[QUESTION, asking(as_text=True), RESULT]).trace.prompt
    # A call's id and its empty content have more than one right form.
    expected = [rendered(own, QUESTION, "call", RESULT, content=content) for content in ("", None)]
    expected.append(expected[0].replace(RESULT["tool_call_id"], "functions.forecast:0"))
    thought = dict.fromkeys(("reasoning_content", "reasoning", "thinking"), "Hmm.")
    if "Port Louis" in expected[0]:
        calling = own_reply(own, "call", "km/h", **thought)
        if prompt not in expected:
            faults["prompt"] = (prompt, expected[0])
    else:  # it writes no calls, so the model can only have them from its prompt
        calling = re.search(r"(<[|\w]+>)[^<]*Port Louis[^<]*(<[/|]tool_call[|\w]*>)?", prompt)[0]
        if not all(text in prompt for text in ("The sky.", "Drizzle")):
            faults["prompt"] = prompt
    for kind, has_grammar in (("parsed", False), ("grammar", True)):
        try:
            reply = complete(calling, has_grammar)
            assert [(call.name, call.arguments) for call in reply.tool_calls] == [("forecast", ARGUMENTS)]
            assert (reply.message.text, reply.message.reasoning) == ("", "Hmm." if "Hmm." in calling else "")
        except AssertionError as error:
            faults[kind] = (calling, str(error))
    answering = own_reply(own, {"role": "assistant", "content": "It will.", **thought}, "It will.")
    if (text := complete(answering).message.text) != "It will.":
        faults["prose"] = (answering, text)
    return faults


def test_each_template_with_tools_is_spoken_in_its_own_format(real_templates, build, forecast, tool_round):
    refused, faults = set(), {}
    for name, source in real_templates.items():
        traits = traits_of(source)
        try:
            layout = find_layout(None, traits)
        except RequestError:
            refused.add(name)
            continue
        emulated = build(layout, [SYSTEM, *tool_round], tools={1: [forecast]}).text
        assert all(part in emulated for part in ("Be brief.", forecast["description"], "snow in Łódź", "śnieg")), name
        if (found := faults_of(traits)) is not None:
            faults[name] = found
    assert all(name.endswith("-tts") or "translate" in name for name in refused), refused
    assert len(faults) > 60
    unknown = {(name, kind): fault for name in faults for kind, fault in faults[name].items()}
    assert {key: fault for key, fault in unknown.items() if key not in KNOWN_FAULTS} == {}


# One of each kind: JSON in tags, bare values, a notation of its own, channels, and frames that only it has.
KINDS = ["Qwen3.5-4B", "Mistral-Small-3.2-24B-Instruct-2506", "google-gemma-4-31B-it", "openai-gpt-oss-120b"]
KINDS += ["Kimi-K3", "muse-spark"]
CALLS = [ToolCall("", "forecast", {"town": "Łódź\n<b>, 'x'"}), ToolCall("", "forecast", ARGUMENTS)]


class Turns:
    """Replies for one template, and turns in which a model wants to write them."""

    def __init__(self, source):
        self.traits = traits_of(source)
        self.layout = find_layout(None, self.traits)
        self.dialect = find_dialect(None, self.layout)
        self.calls = CALLS if self.dialect.separator else CALLS[:1]
        self.thinking = self.layout.thinking
        opens = self.thinking.is_open(rendered(self.layout, QUESTION))
        self.thought = ("" if opens else self.thinking.opener) + "Hmm." if self.thinking.opener else ""

    def calling(self, before=""):
        return before + self.dialect.call_prefix(before) + self.dialect.spell_calls(self.calls)

    def prose(self, text):
        return self.dialect.frames.before_prose.lstrip("\n") + text

    def complete(self, text, has_grammar=True, thinking=False, **options):
        emulator = Emulator(Model(self.traits, text, has_grammar), thinking=thinking, max_retries=0)
        reply = emulator.complete([QUESTION], **{"tools": TOOLS, **options})
        calls = [ToolCall("", call.name, call.arguments) for call in reply.tool_calls]
        return reply.message.reasoning, reply.message.text, calls


@pytest.fixture(scope="module", params=KINDS)
def turns(request, real_templates):
    return Turns(real_templates[request.param])


@pytest.mark.parametrize("has_grammar", [False, True])
def test_calls_after_prose_are_kept(turns, has_grammar):
    assert turns.complete(turns.calling(turns.prose("One moment.")), has_grammar) == ("", "One moment.", turns.calls)


def test_a_required_call_comes_after_the_reasoning(turns):
    text = turns.calling(turns.thought and turns.thought + turns.thinking.closer.rstrip())
    assert turns.complete(text, thinking=True, tool_choice="required") == (turns.thought[-4:], "", turns.calls)


def test_an_answer_that_is_asked_for_has_no_frame(turns):
    assert turns.complete(turns.prose("No."), tool_choice="none") == ("", "No.", [])
    as_json = {"response_format": {"type": "json_object"}, "tools": None}
    assert turns.complete(turns.prose('{"a": 1}'), **as_json) == ("", '{"a": 1}', [])


@pytest.mark.parametrize("has_grammar", [False, True])
def test_a_call_that_is_cut_off_is_never_sent(turns, has_grammar):
    text = turns.layout.reply_prefix + turns.dialect.call_prefix("") + turns.dialect.spell_calls(CALLS[1:])
    up_to_last_value = ScriptedBackend("").count_tokens(text[: text.index("km/h")])
    for limit in range(up_to_last_value - 12, up_to_last_value, 2):
        assert turns.complete(text, has_grammar, max_tokens=limit)[1:] == ("", []), limit


def test_outside_text_adds_no_marker(turns, build):
    def prompt(text):
        value = {"type": "string", "description": text, "enum": [text]}
        tool = {"name": "f", "description": text, "parameters": {"type": "object", "properties": {text: value}}}
        call = {"id": text, "function": {"name": text, "arguments": {text: [text]}}}
        reply = {"role": "assistant", "content": text, "reasoning_content": text, "tool_calls": [call]}
        chat = [("system", text), ("user", text), reply, ("tool", text), ("tool", text)]
        return build(turns.layout, chat, dialect="native", tools={1: [tool]}, answer_schema=value, note=text).text

    markers = {*turns.traits.special_tokens, *turns.dialect.frames.reply_tags, *map(str.strip, turns.dialect.stops)}
    clean, attacked = prompt("harmless"), prompt(" ".join(markers))
    assert {marker: attacked.count(marker) for marker in markers} == {marker: clean.count(marker) for marker in markers}


def test_a_small_model_is_led_only_in_an_emulated_dialect(real_templates):
    traits = ModelTraits(parameters=10**8, chat_template=real_templates["Qwen3.5-4B"], unsent_tokens=("<|im_end|>",))

    def chosen(traits=traits, **behaviour):
        settings = settings_for(traits, Abilities(prefill=True, grammar=True, scoring=True), **behaviour)
        return settings.dialect.name, settings.led

    assert chosen() == ("native", False)
    assert chosen(assist="on") == chosen(dialect="json") == ("json", True)
    assert chosen(replace(traits, unsent_tokens=("<tool_call>",)))[0] == "json"
    with pytest.raises(RequestError, match="native dialect"):
        chosen(assist="on", dialect="native")


@pytest.mark.parametrize("name", ["upstage-Solar-Open-100B", "Cohere2MoE", "google-gemma-4-31B-it"])
def test_the_grammar_never_leaves_a_real_vocabulary_without_a_token(real_templates, noise_model_path, tmp_path, name):
    path = tmp_path / "own.jinja"
    path.write_text(real_templates[name], "utf-8")
    tool = {"name": "f", "parameters": {"type": "object", "properties": {"a": {"enum": ["x", "y"]}}, "required": ["a"]}}
    with Emulator(noise_model_path, template=path, threads=1, thinking=False, max_retries=0) as emulator:
        reply = emulator.complete("Hi", tools=[tool], tool_choice="required", parallel_tool_calls=False, max_tokens=80)
    # Random weights may write an id without end.
    assert reply.tool_calls or reply.finish_reason == "length"
