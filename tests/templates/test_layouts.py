import pytest

from rawcall_parsers.errors import RequestError
from rawcall_templates.layouts import MAX_TEMPLATE_SIZE, find_layout
from rawcall_templates.traits import ModelTraits

CHATML = (
    "{% if messages[0].role != 'system' %}<|im_start|>system\nI am the default.<|im_end|>\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n\n"
)
TRANSCRIPT = "{% for m in messages %}\n{{ m.role | upper }}> {{ m.content }}\n{% endfor %}\nASSISTANT>"


@pytest.mark.parametrize(
    ("traits", "name", "dialect"),
    [
        (ModelTraits(chat_template="[INST] <<SYS>>"), "llama2", "python"),
        (ModelTraits(chat_template="[INST]"), "mistral", "python"),
        (ModelTraits(chat_template="[INST]", special_tokens=("[TOOL_CALLS]",)), "mistral-v3", "mistral"),
        (ModelTraits(chat_template="[INST] [AVAILABLE_TOOLS]"), "mistral-v3", "mistral"),
        (ModelTraits(chat_template=CHATML), "chatml", "python"),
        (ModelTraits("Qwen2.5", chat_template="{# <tool_call> #}" + CHATML), "chatml", "json"),
        (ModelTraits("SmolLM2 1.7B", chat_template="{# <tool_call> #}" + CHATML), "chatml", "python"),
        (ModelTraits(chat_template=TRANSCRIPT), "gguf", "python"),
        (ModelTraits("SmolLM2 135M", special_tokens=("<|im_start|>",)), "plain", "python"),
        (ModelTraits("SmolLM2-135M-Instruct", special_tokens=("<|im_start|>",)), "chatml", "python"),
        (ModelTraits("llama-2-7b-chat.Q4_K_M"), "llama2", "python"),
        (ModelTraits("llama-2-7b"), "plain", "python"),
        (ModelTraits("mistralai_mistral-7b-instruct-v0.1"), "mistral", "python"),
        (ModelTraits("Meta-Llama-3-8B-Instruct", special_tokens=("<|start_header_id|>",)), "llama3", "python"),
        (ModelTraits("gemma-2b-it", special_tokens=("<start_of_turn>",)), "gemma", "python"),
        (ModelTraits("mistral-7b-zephyr-beta"), "zephyr", "python"),
        (ModelTraits(), "plain", "python"),
    ],
)
def test_the_layout_is_detected(traits, name, dialect):
    layout = find_layout(None, traits)
    assert (layout.name, layout.dialect) == (name, dialect)


def test_a_name_overrides_detection():
    traits = ModelTraits(chat_template=CHATML)
    assert [find_layout(name, traits).name for name in ("alpaca", "gguf")] == ["alpaca", "gguf"]


def test_a_templates_default_system_text_is_not_added_beside_ours(build, forecast):
    layout = find_layout("gguf", ModelTraits(chat_template=CHATML))
    assert "I am the default." not in build(layout, [("user", "Hi")], tools={0: [forecast]}).text


@pytest.mark.parametrize("name", ["llama2", "mistral", "llama3", "gemma", "chatml", "zephyr", "plain", "gguf"])
@pytest.mark.parametrize("start", ["", "{{ bos_token }}"])
def test_a_model_that_wants_bos_gets_exactly_one(build, name, start):
    traits = ModelTraits(chat_template=start + TRANSCRIPT, bos="<go>", eos="<halt>", wants_bos=True)
    text = build(find_layout(name, traits), [("user", "Hi")]).text
    assert text.startswith("<go>") and text.count("<go>") == 1


def test_a_model_that_wants_no_bos_gets_none(build):
    layout = find_layout("plain", ModelTraits(bos="<|endoftext|>", eos="<|endoftext|>"))
    assert build(layout, [("user", "Hi")]).text == "User: Hi\n\nAssistant:"


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_users_file_is_a_layout_however_it_was_saved(build, tmp_path, encoding, newline):
    path = tmp_path / "mine.jinja"
    path.write_text(TRANSCRIPT + "\n", encoding, newline=newline)
    assert build(str(path), [("user", "Hi")]).text == build(path, [("user", "Hi")]).text == "USER> Hi\nASSISTANT>"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "leaves out messages"),
        (b"{{ prompt }}", "leaves out messages"),
        (b"\n{% for %}", "not valid Jinja: line 2"),
        (b"\xff\xfe", "UTF-8"),
        (b" " * (MAX_TEMPLATE_SIZE + 1), "longer than"),
    ],
    ids=["empty", "no messages", "syntax", "encoding", "size"],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.jinja").write_bytes(content)
    with pytest.raises(RequestError, match=rf"\A.*bad\.jinja.*{cause}.*\Z"):
        find_layout(tmp_path / "bad.jinja", ModelTraits())


@pytest.mark.parametrize(
    ("template", "cause"), [("lama2", "neither a file nor one of llama2"), (".", "cannot read"), ("gguf", "of its own")]
)
def test_a_template_that_is_not_there_is_refused(template, cause):
    with pytest.raises(RequestError, match=cause):
        find_layout(template, ModelTraits())
