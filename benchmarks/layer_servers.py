"""An imitation of llama-server that answers at once, and a proxy that only forwards.

python benchmarks/layer_servers.py engine STREAMS --port N
python benchmarks/layer_servers.py proxy URL --port N
"""

import argparse
import asyncio
import json
import re
from functools import cache

import httpx
import uvicorn
from fastapi import FastAPI, Request, Response

REPLY = '[get_weather(city="Lisbon")]'
HOLD = "Take your time."  # a request that says so is kept open until enough others are
REPLY_START = "<|im_start|>assistant\n"
TEMPLATE = (
    "{% for message in messages %}{{ '<|im_start|>' + message.role + '\n' + message.content + '<|im_end|>\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)
CALL = {"id": "1", "type": "function", "function": {"name": "get_weather", "arguments": '{"city": "Lisbon"}'}}
FIXED = {
    "/health": {},
    "/props": {"default_generation_settings": {"n_ctx": 4096}, "chat_template": TEMPLATE},
    "/v1/models": {"data": [{"meta": {"n_params": 360_000_000}}]},  # small, so that every aid is at work
    "/v1/chat/completions": {"choices": [{"message": {"tool_calls": [CALL]}, "finish_reason": "tool_calls"}]},
}


def count_tokens(text: str) -> int:
    return len(text) // 4


@cache  # so that the engine's own time does not pass for the layer's
def completion(begun: str, prompt_tokens: int, most_tokens: int, alternatives: int) -> bytes:
    rest = REPLY.removeprefix(begun)
    tokens = re.findall(r"[a-zA-Z]+|.", rest)[:most_tokens]
    events = [{"content": token, "stop": False} for token in tokens]
    for event in events if alternatives else ():
        odds = {"id": 1, "token": event["content"], "logprob": -0.01}
        others = [{"id": rank, "token": f"w{rank}", "logprob": -9.0} for rank in range(2, alternatives + 1)]
        event["completion_probabilities"] = [{**odds, "top_logprobs": [odds, *others]}]
    counts = {"tokens_evaluated": prompt_tokens, "tokens_predicted": len(tokens)}
    reason = "limit" if len(tokens) == most_tokens else "eos"
    events.append({"content": "", "stop": True, "stop_type": reason, **counts})
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()


async def engine(streams: int, port: int) -> None:
    everyone = asyncio.Barrier(streams)

    async def answer(path: str, body: dict) -> bytes:
        if path == "/tokenize":
            return json.dumps({"tokens": [1] * count_tokens(body["content"])}).encode()
        if path != "/completion":
            return json.dumps(FIXED[path]).encode()
        if HOLD in body["prompt"] and body["n_predict"] > 1:
            await everyone.wait()
        prompt = body["prompt"]
        return completion(prompt.rpartition(REPLY_START)[2], count_tokens(prompt), body["n_predict"], body["n_probs"])

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                length = re.search(rb"(?i)content-length: (\d+)", head)
                body = json.loads(await reader.readexactly(int(length[1]))) if length else {}
                content = await answer(head.split()[1].decode(), body)
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(content), content))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    await (await asyncio.start_server(converse, "127.0.0.1", port, backlog=1024)).serve_forever()


def proxy(upstream: str, port: int) -> None:
    app, client = FastAPI(), httpx.AsyncClient(base_url=upstream, trust_env=False)

    @app.api_route("/{path:path}", methods=["GET", "POST"])
    async def forward(request: Request) -> Response:
        reply = await client.request(request.method, request.url.path, content=await request.body() or None)
        return Response(reply.content, reply.status_code, media_type="application/json")

    uvicorn.run(app, port=port, log_level="warning")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("role", choices=["engine", "proxy"])
    parser.add_argument("setting")
    parser.add_argument("--port", type=int, required=True)
    options = parser.parse_args()
    if options.role == "engine":
        asyncio.run(engine(int(options.setting), options.port))
    else:
        proxy(options.setting, options.port)
