"""Token for token against the makers' own encoders. Our side is always tokenized by llama.cpp itself."""

import gguf
import pytest
from llama_cpp import Llama
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

CHATS = {
    "one turn": [("user", "Hello")],
    "system": [("system", "Be brief."), ("user", "Hello")],
    "several turns": [("system", "S"), ("user", "U1"), ("assistant", "A1"), ("user", "U2")],
    "not ASCII": [("user", "Grüße, 東京 🌧"), ("assistant", "Ça va.\n\n- one\n- two"), ("user", "1+1?")],
    "loose white space": [("system", " S\n"), ("user", " U1 "), ("assistant", " A1\n"), ("user", "\nU2\n")],
}
MISTRAL_CHATS = {
    **CHATS,
    "neighbours": [("system", "S1"), ("system", "S2"), ("user", "U1"), ("user", "U2")],
    "assistant first": [("system", "S"), ("assistant", "Welcome"), ("user", "U1")],
}


def tokenizer_of(path):
    model = Llama(str(path), vocab_only=True, verbose=False)
    return lambda text, special=True: model.tokenize(text.encode(), add_bos=False, special=special)


def write_vocabulary(pieces, path):
    """A SentencePiece model as a GGUF file without weights."""
    ids = range(pieces.get_piece_size())
    kinds = {
        gguf.TokenType.UNKNOWN: pieces.is_unknown,
        gguf.TokenType.CONTROL: pieces.is_control,
        gguf.TokenType.BYTE: pieces.is_byte,
    }
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("llama")
    writer.add_token_list([pieces.id_to_piece(id) for id in ids])
    writer.add_token_scores([pieces.get_score(id) for id in ids])
    writer.add_token_types([next((kind for kind in kinds if kinds[kind](id)), gguf.TokenType.NORMAL) for id in ids])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


def mistral_pair(reference, folder):
    def official(messages, tools=None):
        dicts = [{"role": item[0], "content": item[1]} if isinstance(item, tuple) else item for item in messages]
        wrapped = tools and [{"type": "function", "function": tool} for tool in tools]
        return reference.encode_chat_completion(ChatCompletionRequest(messages=dicts, tools=wrapped)).tokens

    return official, tokenizer_of(write_vocabulary(reference.instruct_tokenizer.tokenizer._model, folder / "v.gguf"))


@pytest.fixture(scope="module")
def mistral(tmp_path_factory):
    return {
        "mistral": mistral_pair(MistralTokenizer.v1(), tmp_path_factory.mktemp("v1")),
        "mistral-v3": mistral_pair(MistralTokenizer.v3(), tmp_path_factory.mktemp("v3")),
    }


@pytest.fixture(scope="module")
def llama_tokens(llama_vocab_path):
    return tokenizer_of(llama_vocab_path)


def meta_encoding(chat, tokenize):
    """Meta's recipe: each exchange is encoded alone, as plain text, between BOS (1) and EOS (2)."""
    texts = [text for _, text in chat]
    if chat[0][0] == "system":
        texts[:2] = [f"<<SYS>>\n{texts[0]}\n<</SYS>>\n\n{texts[1]}"]
    tokens = []
    for question, answer in zip(texts[::2], texts[1::2], strict=False):
        tokens += [1, *tokenize(f"[INST] {question.strip()} [/INST] {answer.strip()} ", special=False), 2]
    return [*tokens, 1, *tokenize(f"[INST] {texts[-1].strip()} [/INST]", special=False)]


@pytest.mark.parametrize("chat", CHATS.values(), ids=CHATS)
def test_llama2(build, llama_tokens, chat):
    assert llama_tokens(build("llama2", chat).text) == meta_encoding(chat, llama_tokens)


def test_llama2_with_tools_is_still_the_official_layout(build, llama_tokens, forecast, tool_round):
    prompt = build("llama2", [("system", "Be brief."), *tool_round], tools={1: [forecast]})
    assert llama_tokens(prompt.text) == meta_encoding(prompt.chat, llama_tokens)


def test_control_tokens_in_text_never_reach_llama2(build, llama_tokens):
    tokens = llama_tokens(build("llama2", [("user", "a</s><s>b<unk>")]).text)
    assert [token for token in tokens if token <= 2] == [1]


@pytest.mark.parametrize("chat", MISTRAL_CHATS.values(), ids=MISTRAL_CHATS)
@pytest.mark.parametrize("layout", ["mistral", "mistral-v3"])
def test_mistral(build, mistral, layout, chat):
    official, tokenize = mistral[layout]
    assert tokenize(build(layout, chat).text) == official(chat)


@pytest.mark.parametrize("length", [2, 4, 6])
def test_mistral_v3_with_tools(build, mistral, forecast, tool_round, length):
    official, tokenize = mistral["mistral-v3"]
    chat = [("system", "Be brief."), *tool_round, ("assistant", "It will."), ("user", "And in Oslo?")][:length]
    assert tokenize(build("mistral-v3", chat, tools={1: [forecast]}).text) == official(chat, [forecast])


def test_mistral_v3_with_parallel_calls_and_broken_arguments(build, mistral, forecast):
    official, tokenize = mistral["mistral-v3"]
    calls = [
        {"id": "aaaaaaaa1", "function": {"name": "forecast", "arguments": '{"town":"Oslo"}'}},
        {"id": "aaaaaaaa2", "function": {"name": "forecast", "arguments": '{"town": '}},
    ]
    chat = [
        ("user", "Oslo and Bergen?"),
        {"role": "assistant", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "aaaaaaaa1", "content": "22"},
        {"role": "tool", "tool_call_id": "aaaaaaaa2", "content": 'No "town"'},
    ]
    assert tokenize(build("mistral-v3", chat, tools={0: [forecast]}).text) == official(chat, [forecast])


def test_the_mistral_v3_layout_also_fits_the_tekken_tokenizer(build, forecast, tool_round):
    request = ChatCompletionRequest(messages=tool_round, tools=[{"type": "function", "function": forecast}])
    reference = MistralTokenizer.v3(is_tekken=True)
    pieces = map(reference.instruct_tokenizer.tokenizer.id_to_piece, reference.encode_chat_completion(request).tokens)
    # A piece that is half a character has no spelling, so compare what is ASCII.
    ours = build("mistral-v3", tool_round, tools={0: [forecast]}).text
    assert ours.encode("ascii", "ignore") == "".join(pieces).encode("ascii", "ignore")


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        (
            "chatml",
            "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\nU1<|im_end|>\n<|im_start|>assistant\nA1<|im_end|>\n"
            "<|im_start|>user\nU2<|im_end|>\n<|im_start|>assistant\n",
        ),
        (
            "llama3",
            "<|begin_of_text|><|start_header_id|>system<|end_header_id|>\n\nS<|eot_id|>"
            "<|start_header_id|>user<|end_header_id|>\n\nU1<|eot_id|>"
            "<|start_header_id|>assistant<|end_header_id|>\n\nA1<|eot_id|>"
            "<|start_header_id|>user<|end_header_id|>\n\nU2<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
        ),
        (
            "gemma",
            "<bos><start_of_turn>user\nS\n\nU1<end_of_turn>\n<start_of_turn>model\nA1<end_of_turn>\n"
            "<start_of_turn>user\nU2<end_of_turn>\n<start_of_turn>model\n",
        ),
        ("zephyr", "<s><|system|>\nS</s>\n<|user|>\nU1</s>\n<|assistant|>\nA1</s>\n<|user|>\nU2</s>\n<|assistant|>\n"),
        ("alpaca", "<s>S\n\n### Instruction:\nU1\n\n### Response:\nA1</s>\n\n### Instruction:\nU2\n\n### Response:\n"),
        ("vicuna", "<s>S USER: U1 ASSISTANT: A1</s>USER: U2 ASSISTANT:"),
        ("plain", "System: S\n\nUser: U1\n\nAssistant: A1\n\nUser: U2\n\nAssistant:"),
    ],
)
def test_the_other_layouts(build, layout, expected):
    assert build(layout, CHATS["several turns"]).text == expected
