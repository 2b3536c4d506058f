"""Each engine's protocol on loopback, traps included, in front of a model that recites a script.

vLLM's follows its `entrypoints/openai/completion/protocol.py` and `entrypoints/serve/tokenize/protocol.py`.
"""

import json
import math
import re
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile

from llguidance import LLMatcher, LLTokenizer, grammar_from

BOS, EOS, CALL_MARKER = "<s>", "<|im_end|>", "[TOOL_CALLS]"
CONTROL = [BOS, EOS, "<|im_start|>", CALL_MARKER]
VOCABULARY = [*CONTROL, "<div>", "word"]
TOKEN = re.compile("|".join(map(re.escape, CONTROL)) + r"| ?\w+|.", re.DOTALL)
CONTEXT = 2048
REPLY_START = "<|im_start|>assistant\n"
CHATML = (
    "{% for message in messages %}{{ '<|im_start|>' + message.role + '\n' + message.content + '<|im_end|>\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)
BYTES = LLTokenizer("byte")
LIKELY, UNLIKELY = math.log(0.98), math.log(0.01)


class Refusal(Exception):
    """A status and a JSON body."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        engine, path = self.server.engine, self.path.partition("?")[0]
        length = int(self.headers.get("Content-Length", 0))
        if len(content := self.rfile.read(length)) < length:  # the caller has left
            return None
        body = json.loads(content or "{}")
        engine.headers.append(self.headers)
        engine.peers.add(self.client_address)
        with suppress(ConnectionError):
            if engine.other_faults.get(path):
                return engine.other_faults[path].pop(0)(self, None)
            if path == engine.route:
                engine.bodies.append(body)
                if engine.faults and body.get("stream"):
                    return engine.faults.pop(0)(self, lambda: engine.generate(body))
            try:
                if path != engine.route:
                    return self.answer(200, engine.describe(path, body))
                if not body.get("stream"):
                    return self.answer(200, engine.score(body))
                return self.stream(engine.generate(body))
            except Refusal as refusal:
                return self.answer(*refusal.args)

    do_GET = do_POST

    def answer(self, status, content, headers=None):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def stream(self, events, end=True):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in events:
            if not isinstance(event, bytes):
                event = self.server.engine.frame.format(json.dumps(event, ensure_ascii=False)).encode()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(event), event))
        if end:
            self.wfile.write(b"0\r\n\r\n")
        self.close_connection = not end

    def wait_for_hang_up(self):
        self.server.engine.waiting.set()
        with suppress(ConnectionError):
            self.rfile.read(1)
        self.server.engine.hung_up.set()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # callers hang up on purpose
            super().handle_error(request, client_address)


class MockEngine:
    frame = "data: {}\n\n"

    def __init__(self):
        self.script = lambda prompt: "Hello there."
        self.faults = []  # each takes over one generation, given the handler and a way to get the usual events
        self.other_faults = {}  # the same for any request, by its path
        self.bodies, self.headers, self.peers = [], [], set()
        self.vocabulary, self._ids = list(VOCABULARY), {token: number for number, token in enumerate(VOCABULARY)}
        self._learning = threading.Lock()
        self.waiting, self.hung_up = threading.Event(), threading.Event()
        self._server = Server(("127.0.0.1", 0), Handler)
        self._server.engine = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def ids(self, text):
        """A word gets its id when it is first seen."""
        with self._learning:
            for token in TOKEN.findall(text):
                if token not in self._ids:
                    self._ids[token] = len(self.vocabulary)
                    self.vocabulary.append(token)
            return [self._ids[token] for token in TOKEN.findall(text)]

    def logprob(self, before, token):
        """A token is likely if it goes on with the script."""
        prompt = "".join(self.vocabulary[number] for number in before)
        written = prompt.rpartition(REPLY_START)[2] + self.vocabulary[token]
        return LIKELY if (self.script(prompt) + EOS).startswith(written) else UNLIKELY

    def score(self, body):
        raise Refusal(400, {"error": "this engine only streams"})

    def recite(self, prompt, limit, grammar=None):
        """The tokens that follow what the prompt already holds of the reply, and whether the limit cut them."""
        text = self.script(prompt).removeprefix(prompt.rpartition(REPLY_START)[2])
        if grammar:
            matcher = LLMatcher(BYTES, grammar_from("gbnf", grammar), log_level=0)
            assert not matcher.is_error(), matcher.get_error()
            text = text.encode()[: matcher.try_consume_tokens(list(text.encode()))].decode()
            text += matcher.compute_ff_bytes().decode()
        tokens = TOKEN.findall(text)
        return tokens[:limit], len(tokens) >= limit


class LlamaServer(MockEngine):
    kind, route = "llama-server", "/completion"

    def describe(self, path, body):
        if path == "/props":
            names = {"bos_token": BOS, "eos_token": EOS, "model_path": "/models/tiny.gguf"}
            return {"default_generation_settings": {"n_ctx": CONTEXT}, "chat_template": CHATML, **names}
        if path == "/v1/models":
            return {"data": [{"id": "tiny.gguf", "meta": {"n_vocab": len(VOCABULARY), "n_params": 10**8}}]}
        if isinstance(body["content"], list):
            return {"tokens": [{"id": token, "piece": VOCABULARY[token]} for token in body["content"]]}
        if body.get("parse_special") is False:
            return {"tokens": [VOCABULARY.index("<div>")]}
        return {"tokens": [0] * body.get("add_special", False) + self.ids(body["content"])}

    def score(self, body):
        [(forced, _)] = body["logit_bias"]
        odds = {"id": forced, "logprob": self.logprob(body["prompt"], forced), "top_logprobs": []}
        return {"completion_probabilities": [odds]}

    def generate(self, body):
        self.read = [BOS, *TOKEN.findall(body["prompt"])]
        if len(self.read) >= CONTEXT:
            message = f"request ({len(self.read)} tokens) exceeds the available context size ({CONTEXT} tokens)"
            raise Refusal(400, {"error": {"code": 400, "message": message, "type": "exceed_context_size_error"}})
        tokens, cut = self.recite(body["prompt"], body["n_predict"], body.get("grammar"))
        events = [b": ping\n\n"]
        for token in tokens if cut else [*tokens, EOS]:
            shown = "" if token in CONTROL and token not in body.get("preserved_tokens", ()) else token
            events.append({"content": shown, "stop": False})
            if body.get("n_probs"):
                own = {"id": CONTROL.index(token), "token": ""} if token in CONTROL else {"id": 99, "token": token}
                likeliest = [{**own, "logprob": LIKELY}, {"id": 98, "token": "Well", "logprob": UNLIKELY}]
                events[-1]["completion_probabilities"] = [{**likeliest[0], "top_logprobs": likeliest}]
        counts = {"tokens_evaluated": len(self.read), "tokens_predicted": len(tokens), "timings": {"prompt_n": 1}}
        return [*events, {"content": "", "stop": True, "stop_type": "limit" if cut else "eos", **counts}]


class Ollama(MockEngine):
    kind, route, frame = "ollama", "/api/generate", "{}\n"
    version = "0.24.0"
    template = "{{- range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    modelfile = "FROM tiny"
    options = {}  # the Modelfile's

    def describe(self, path, body):
        if path == "/api/tags":
            return {"models": [{"name": "tiny:latest"}]}
        if path == "/api/version":
            return {"version": self.version}
        if body["model"] != "tiny:latest":
            raise Refusal(404, {"error": f"model '{body['model']}' not found"})
        vocabulary = {"tokens": VOCABULARY, "token_type": [3, 3, 3, 3, 1, 1], "bos_token_id": 0, "eos_token_id": 1}
        metadata = {"general.architecture": "llama", "general.parameter_count": 10**8, "llama.context_length": CONTEXT}
        return {
            "template": self.template,
            "modelfile": self.modelfile,
            "model_info": metadata | {f"tokenizer.ggml.{key}": value for key, value in vocabulary.items()},
        }

    def generate(self, body):
        assert body["raw"]
        self.read, size = [BOS, *TOKEN.findall(body["prompt"])], body["options"].get("num_ctx", 512)
        if body.get("top_logprobs", 0) > 20:
            raise Refusal(400, {"error": "top_logprobs must be between 0 and 20"})
        if len(self.read) > size and body.get("truncate") is False and self.version == Ollama.version:
            raise Refusal(400, {"error": "the input length exceeds the context length"})
        self.in_force = self.options | {key: value for key, value in body["options"].items() if value is not None}
        tokens, cut = self.recite(body["prompt"], body["options"]["num_predict"])
        tokens = list(takewhile(lambda token: token not in self.in_force.get("stop", ()), tokens))
        events = [{"response": token, "done": False} for token in tokens]
        for event in events if body.get("logprobs") else ():
            odds = {"token": event["response"], "logprob": LIKELY}
            event["logprobs"] = [{**odds, "top_logprobs": [odds][: body["top_logprobs"]]}]
        counts = {"prompt_eval_count": min(len(self.read), size), "eval_count": len(tokens)}
        return [*events, {"response": "", "done": True, "done_reason": "length" if cut else "stop", **counts}]


class RenderingOllama(Ollama):
    """Serves a model that is laid out by Go code, in a way that no shipped layout has."""

    template, modelfile = "{{ .Prompt }}", "FROM tiny\nTEMPLATE {{ .Prompt }}\nRENDERER tiny4\nPARSER tiny4\n"
    options = {"stop": ["Paris", " Paris"], "presence_penalty": 1.5, "frequency_penalty": 0.5}

    def describe(self, path, body):
        if path != "/api/chat":
            return super().describe(path, body)
        if not body.get("_debug_render_only") or self.version != Ollama.version:
            return {"message": {"role": "assistant", "content": "Hello"}, "done": True}
        return {"_debug_info": {"rendered_template": self.render(body["messages"], body.get("think", True))}}

    def render(self, messages, think):
        turns = "".join(f"<|turn>{turn['role']}\n{turn['content']}<turn|>\n" for turn in messages)
        return f"{BOS}{turns}<|turn>assistant\n" + "<think>\n" * think


class Completions(MockEngine):
    """Ignores the fields that it does not know."""

    kind, route = "vllm", "/v1/completions"
    models = ({"id": "owner/SmolLM2-135M-Instruct"},)

    def describe(self, path, body):
        if path != "/v1/models":
            raise Refusal(404, {"detail": "Not Found"})
        return {"data": self.models}

    def generate(self, body):
        self.read = [BOS, *TOKEN.findall(body["prompt"])]
        tokens, cut = self.recite(body["prompt"], body.get("max_tokens", 16))
        return self.events(body, [{"text": token} for token in tokens], cut)

    def events(self, body, choices, cut):
        if len(self.read) + body.get("max_tokens", 1) > CONTEXT:
            message = f"This model's maximum context length is {CONTEXT} tokens. Please reduce the length."
            raise Refusal(400, {"error": {"message": message, "type": "BadRequestError", "code": 400}})
        events = [{"choices": [choice]} for choice in (*choices, {"finish_reason": "length" if cut else "stop"})]
        if body.get("stream_options", {}).get("include_usage"):
            counts = {"prompt_tokens": len(self.read), "completion_tokens": len(choices)}
            events.append({"choices": [], "usage": counts})
        return [*events, b"data: [DONE]\n\n"]


class StrictCompletions(Completions):
    def generate(self, body):
        if unknown := body.keys() - {"model", "prompt", "max_tokens", "temperature", "top_p", "stream"}:
            raise Refusal(422, {"detail": [{"msg": "Extra inputs are not permitted", "loc": sorted(unknown)}]})
        return super().generate(body)


class Vllm(Completions):
    models = ({"id": "tiny", "owned_by": "vllm", "root": "owner/tiny-0.1B", "max_model_len": CONTEXT},)

    tokenizer_info = None
    takes_tags = gives_prompt_odds = True

    def describe(self, path, body):
        if path == "/tokenizer_info" and self.tokenizer_info:
            return self.tokenizer_info
        if path != "/tokenize":
            return super().describe(path, body)
        text = REPLY_START if "messages" in body else body["prompt"]
        tokens = self.ids(BOS * body.get("add_special_tokens", "prompt" in body) + text)
        spelled = [self.vocabulary[token] for token in tokens] if body.get("return_token_strs") else None
        return {"count": len(tokens), "max_model_len": CONTEXT, "tokens": tokens, "token_strs": spelled}

    def score(self, body):
        def odds(prompt):
            places = list(enumerate(prompt))[1:]
            return [None, *({token: {"logprob": self.logprob(prompt[:place], token)}} for place, token in places)]

        wanted = self.gives_prompt_odds and body.get("prompt_logprobs") is not None
        prompts = enumerate(body["prompt"])
        choices = [{"index": n, "text": "A", "prompt_logprobs": odds(ids) if wanted else None} for n, ids in prompts]
        return {"choices": choices[::-1]}

    def constraint(self, body):
        """The grammar, and whether special tokens can be written under it."""
        wanted = body.get("structured_outputs", {})
        if "structural_tag" not in wanted:
            return wanted.get("grammar"), not wanted
        if not self.takes_tags:
            raise Refusal(400, {"error": {"message": "Invalid grammar specification: 'triggers'"}})
        tag = json.loads(wanted["structural_tag"])
        assert (tag["type"], tag["format"]["type"], len(wanted)) == ("structural_tag", "grammar", 1)
        return tag["format"]["grammar"], True

    def generate(self, body):
        self.read = [BOS] * body.get("add_special_tokens", True) + TOKEN.findall(body["prompt"])
        if body.get("logprobs", 0) > 20:
            raise Refusal(400, {"error": {"message": "Requested sample logprobs is greater than max allowed: 20"}})
        grammar, special = self.constraint(body)
        tokens, cut = self.recite(body["prompt"], body.get("max_tokens", 16), grammar)
        tokens = [part for token in tokens for part in (token if token in CONTROL and not special else [token])]
        choices = [
            {"text": "" if token in CONTROL and body.get("skip_special_tokens", True) else token} for token in tokens
        ]
        for choice, token in zip(choices, tokens, strict=True) if "logprobs" in body else ():
            choice["logprobs"] = {"token_logprobs": [LIKELY], "top_logprobs": [{"Well": UNLIKELY, token: LIKELY}]}
        return self.events(body, choices, cut)


class Chat(Completions):
    kind, route = "chat", "/v1/chat/completions"

    def generate(self, body):
        assert "tools" not in body
        prompt = "".join(f"<|im_start|>{turn['role']}\n{turn['content']}{EOS}\n" for turn in body["messages"])
        self.read = TOKEN.findall(prompt)
        tokens, cut = self.recite(prompt + REPLY_START, body.get("max_tokens", CONTEXT - len(self.read)))
        return self.events(body, [{"delta": {"content": token}} for token in tokens], cut)


class StrictChat(Chat):
    def generate(self, body):
        if body.keys() & {"stream_options", "seed", "response_format"}:
            raise Refusal(422, {"message": "Extra inputs are not permitted"})
        if "max_tokens" not in body:
            raise Refusal(400, {"error": {"message": "max_tokens: Field required"}})
        if any(turn["role"] == "system" for turn in body["messages"]):
            raise Refusal(500, {"error": {"message": "System role not supported"}})
        return super().generate(body)


MOCKS = {
    "llama-server": LlamaServer,
    "ollama": Ollama,
    "vllm": Vllm,
    "completions": Completions,
    "strict-completions": StrictCompletions,
    "chat": Chat,
    "strict-chat": StrictChat,
}
