"""An MCP server written without an SDK, with the faults that such servers have."""

import json
import os
import sys

OBJECT = {"type": "object"}
TOOLS = [
    {"name": "whoami", "inputSchema": OBJECT},
    {"name": "echo", "inputSchema": {"type": "object", "properties": {"result": OBJECT}}},
    {"name": "a.b", "inputSchema": {}},
    {"name": "a_b"},
    {"name": "wipe", "inputSchema": OBJECT, "annotations": {"destructiveHint": True}},
    {"name": "look", "inputSchema": OBJECT, "annotations": {"destructiveHint": True, "readOnlyHint": True}},
    {"name": "broken", "inputSchema": {"type": "string"}},
    {"description": "Nameless."},
]


def answer(method, params):
    match method, params.get("name"):
        case "initialize", _:
            info = {"name": "untidy", "version": "1"}
            return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
        case "tools/list", _:
            return {"tools": TOOLS}
        case "tools/call", "echo":
            return params["arguments"]["result"]
        case "tools/call", name:
            words = [name, os.environ.get("WHO", ""), *sys.argv[1:]]
            return {"content": [{"type": "text", "text": " ".join(words)}]}
    return None


print("Server started!", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params") or {})
        body = {"error": {"code": -32601, "message": "no such method"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
