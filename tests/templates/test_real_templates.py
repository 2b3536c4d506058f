"""Every template in llama.cpp's source, from the request to the reply, on backends that follow a script."""

import re
from dataclasses import replace

import pytest
from native_formats import ARGUMENTS, OF_THE_TARGET, QUESTION, SYSTEM, TOOLS, Template, fault_of
from native_player import Player, traits_of

from rawcall import Emulator, ScriptedBackend
from rawcall.backends.protocol import Abilities
from rawcall.turn.settings import settings_for
from rawcall_parsers.errors import RequestError
from rawcall_templates.layouts import find_dialect, find_layout
from rawcall_templates.messages import ToolCall
from rawcall_templates.traits import ModelTraits

NEMO = "mistralai-Mistral-Nemo-Instruct-2407"
KNOWN_FAULTS = {
    ("CohereForAI-c4ai-command-r-plus-tool_use", "call, grammar"),  # it indents lists, and the grammar does not
    (NEMO, "call, grammar"),  # a past call has an id, which the grammar does not let the model write
    (NEMO, "system text"),  # the template loses it after a result, and the official layout keeps it
}


def test_each_template_with_tools_is_spoken_in_its_own_format(real_templates, build, forecast, tool_round):
    refused, faults, with_tools = set(), {}, 0
    wanted = (*OF_THE_TARGET, "system text", "past reasoning")
    for name, source in real_templates.items():
        try:
            template = Template(source)
        except RequestError:
            refused.add(name)
            continue
        emulated = build(find_layout(None, template.traits), [SYSTEM, *tool_round], tools={1: [forecast]}).text
        assert all(part in emulated for part in ("Be brief.", forecast["description"], "snow in Łódź", "śnieg")), name
        if template.lists_tools:
            with_tools += 1
            faults |= {(name, kind): fault_of(check) for kind, check in template.checks() if kind in wanted}
    assert all(name.endswith("-tts") or "translate" in name for name in refused), refused
    assert with_tools > 60
    assert {key: fault for key, fault in faults.items() if fault and key not in KNOWN_FAULTS} == {}


@pytest.mark.parametrize("space", ["", " "])
def test_mistral_may_write_its_calls_with_or_without_a_space(real_templates, space):
    text = f'[TOOL_CALLS]{space}[{{"name": "forecast", "arguments": {{"town": "Oslo"}}}}]'
    emulator = Emulator(Player(traits_of(real_templates[NEMO]), text, has_grammar=True), max_retries=0)
    reply = emulator.complete([QUESTION], tools=TOOLS, tool_choice="required")
    assert [call.arguments for call in reply.tool_calls] == [{"town": "Oslo"}]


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
        opens = self.thinking.is_open(Template(source).rendered(QUESTION))
        self.thought = ("" if opens else self.thinking.opener) + "Hmm." if self.thinking.opener else ""

    def calling(self, before=""):
        return before + self.dialect.call_prefix(before) + self.dialect.spell_calls(self.calls)

    def prose(self, text):
        return self.dialect.frames.before_prose.lstrip("\n") + text

    def complete(self, text, has_grammar=True, thinking=False, **options):
        emulator = Emulator(Player(self.traits, text, has_grammar), thinking=thinking, max_retries=0)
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


@pytest.mark.parametrize("dialect", ["native", "python", "json"])
def test_a_large_model_reads_every_tool_in_the_clients_order(real_templates, dialect):
    traits = replace(traits_of(real_templates["Qwen-Qwen2.5-7B-Instruct"]), parameters=30 * 10**9)
    player = Player(traits, "Fine.", has_grammar=True)
    player.abilities = replace(player.abilities, scoring=True)  # so only its size keeps it from being led
    names = [f"tool_{number * 7 % 40}_x" for number in range(40)]
    tools = [{"name": name, "description": "Feed the cat." if name == names[30] else "Paint."} for name in names]
    prompt = Emulator(player, dialect=dialect).complete("Feed the cat", tools=tools).trace.prompt
    assert re.findall(r"tool_\d+_x", prompt) == names
