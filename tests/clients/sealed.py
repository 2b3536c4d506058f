"""Runs a client against `rawcall serve` on a scripted engine: sealed.py FOLDER, inside a new network namespace.

FOLDER/run.json gives the engine's `context` and `rules`, and the client's `commands` and `environment`. A rule is a
text and a reply, and the last rule whose text is in the prompt is used. What happened goes to FOLDER/outcome.json.
Where it has a `model`, that list of arguments for `rawcall serve` takes the scripted engine's place.
"""

import json
import re
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

REPLY_START = "<|im_start|>assistant\n"
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{{ '<|im_start|>assistant\\n' }}"
)
WAIT = re.compile(r"⏸(\d+)")  # in a reply: so many seconds of silence first


class Engine(BaseHTTPRequestHandler):
    """As much of llama-server as rawcall uses."""

    def do_GET(self):
        properties = {"default_generation_settings": {"n_ctx": self.server.run["context"]}, "chat_template": TEMPLATE}
        models = {"data": [{"meta": {"n_params": 30_000_000_000}}]}
        self.reply(json.dumps(models if self.path == "/v1/models" else properties))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/tokenize":
            self.reply(json.dumps({"tokens": [1] * (len(body["content"]) // 4)}))
        else:
            self.reply("".join(f"data: {json.dumps(event)}\n\n" for event in self.complete(body)))

    def complete(self, body):
        prompt, _, begun = body["prompt"].rpartition(REPLY_START)
        self.server.prompts.append(prompt)
        reply = next(reply for text, reply in reversed(self.server.run["rules"]) if text in prompt)
        time.sleep(sum(map(int, WAIT.findall(reply))))
        reply = WAIT.sub("", reply)
        rest = reply.removeprefix(begun) if reply.startswith(begun) else ""
        tokens = re.findall(r"(?s)\w+|.", rest)[: body["n_predict"]]
        for token in tokens:
            odds = {"token": token, "logprob": -0.01}
            yield {"content": token, "completion_probabilities": [{**odds, "top_logprobs": [odds]}]}
        yield {"content": "", "stop": True, "stop_type": "limit" if len(tokens) == body["n_predict"] else "eos"}

    def reply(self, text):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def run_client(run, command, project):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(
        command, cwd=project, env=run["environment"], timeout=3000 if run["model"] else 300, **options
    )
    return done.returncode, done.stdout


def main(folder):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("this must run in a network namespace that holds only loopback")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    engine = ThreadingHTTPServer(("127.0.0.1", 0), Engine)
    engine.run, engine.prompts = json.loads((folder / "run.json").read_bytes()), []
    threading.Thread(target=engine.serve_forever, daemon=True).start()

    log = folder / "server.log"
    scripted = [f"http://127.0.0.1:{engine.server_port}", "--engine", "llama-server", "--dialect", "python"]
    serve = ["serve", *(engine.run["model"] or scripted)]
    with log.open("w") as file, subprocess.Popen([sys.executable, "-m", "rawcall", *serve], stderr=file) as server:
        try:
            while "serving" not in log.read_text():
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.1)
            results = [run_client(engine.run, command, folder / "project") for command in engine.run["commands"]]
        finally:
            server.terminate()
    outcome = {
        "codes": [code for code, _ in results],
        "output": "".join(output for _, output in results),
        "prompts": engine.prompts,
        "log": log.read_text(),
    }
    (folder / "outcome.json").write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
