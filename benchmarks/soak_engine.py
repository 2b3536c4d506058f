"""An imitation of llama-server for the soak. It answers each prompt with a call that holds the prompt's ticket.

python benchmarks/soak_engine.py PORT
"""

import asyncio
import json
import re
import sys
from collections.abc import Iterator

CONTEXT = 16384
REPLY_START = "<|im_start|>assistant\n"
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{{ '<|im_start|>assistant\\n' }}"
)
FIXED = {
    "/props": {"default_generation_settings": {"n_ctx": CONTEXT}, "chat_template": TEMPLATE},
    "/v1/models": {"data": [{"meta": {"n_params": 8_000_000_000}}]},
}
SLOW_REPLY_SECONDS = 0.5  # for a request that says "at length", whose client will leave


def completion(body: dict) -> Iterator[dict]:
    prompt, _, begun = body["prompt"].rpartition(REPLY_START)
    tickets = re.findall(r"ticket-\d+", prompt)
    reply = f'[look_up(ticket="{tickets[-1]}")]' if tickets else "Which ticket?"
    rest = reply.removeprefix(begun) if reply.startswith(begun) else ""
    tokens = re.findall(r"\w+|\W+", rest)[: body["n_predict"]]
    for token in tokens:
        odds = {"token": token, "logprob": -0.01}
        yield {"content": token, "completion_probabilities": [{**odds, "top_logprobs": [odds]}]}
    reason = "limit" if len(tokens) == body["n_predict"] else "eos"
    yield {"content": "", "stop": True, "stop_type": reason, "tokens_predicted": len(tokens)}


async def answer(path: str, body: dict) -> str:
    if path == "/tokenize":
        return json.dumps({"tokens": [1] * (len(body["content"]) // 4)})
    if path != "/completion":
        return json.dumps(FIXED.get(path, {}))
    if "at length" in body["prompt"]:
        await asyncio.sleep(SLOW_REPLY_SECONDS)
    return "".join(f"data: {json.dumps(event)}\n\n" for event in completion(body))


async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while head := await reader.readuntil(b"\r\n\r\n"):
            length = re.search(rb"(?i)content-length: (\d+)", head)
            body = json.loads(await reader.readexactly(int(length[1]))) if length else {}
            content = (await answer(head.split()[1].decode(), body)).encode()
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(content), content))
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main(port: int) -> None:
    server = await asyncio.start_server(converse, "127.0.0.1", port, backlog=1024, reuse_port=True)
    print("listening", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
