"""The key, and the guards against web pages."""

import anthropic
import pytest

from rawcall.errors import RequestError
from rawcall.server.settings import ServerSettings

PAGE = "https://page.example"


def test_the_key_guards_everything_but_health(start_server, script):
    server = start_server(api_key="sesame")
    assert server.http.get("/health").status_code == 200
    for path in (
        "/v1/chat/completions",
        "/v1/responses",
        "/v1/models",
        "/metrics",
        "/docs",
        "/openapi.json",
        "/absent",
    ):
        assert server.http.get(path).json()["error"]["code"] == "invalid_api_key"
    model = script("Sunny.")
    for wrong in ("Bearer sesam", "Basic sesame", "sesame", "Bearer sésame".encode()):
        assert server.chat(model, headers={"Authorization": wrong}).status_code == 401
    with pytest.raises(anthropic.AuthenticationError, match="authentication_error"):
        server.anthropic.messages.create(model="any", max_tokens=9, messages=model.messages)
    assert not model.started
    for headers in ({"Authorization": "Bearer sesame"}, {"x-api-key": "sesame"}):
        assert server.chat(model, headers=headers).status_code == 200
    assert "sesam" not in server.log


def test_an_empty_key_is_refused_rather_than_taken_for_none():
    with pytest.raises(RequestError, match="empty"):
        ServerSettings(api_key="")


def test_a_grace_period_that_is_no_number_is_refused():
    with pytest.raises(RequestError, match="shutdown grace"):
        ServerSettings(shutdown_grace=float("nan"))


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "page.example"},
        {"Host": "127.0.0.1.page.example:8080"},
        {"Host": "page.example", "Origin": "http://page.example"},
        {"Host": "host.docker.internal.page.example"},
        {"Host": "[::1"},
        {"Origin": PAGE},
        {"Origin": "null"},
        {"Origin": "http://localhost:1"},
    ],
)
def test_a_foreign_host_or_origin_cannot_drive_the_model(server, script, headers):
    response = server.chat(model := script("Sunny."), headers=headers)
    assert (response.status_code, model.started) == (403, False)
    assert "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize(
    "host", ["localhost:8080", "LOCALHOST", "[::1]:8080", "127.0.0.1", "host.docker.internal:8080"]
)
def test_the_servers_own_page_may_call_it(server, script, host):
    assert server.chat(script("Sunny."), headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_a_host_and_an_origin_can_be_allowed(start_server, script):
    server = start_server(allowed_hosts=["models.example"], cors_origins=[PAGE], api_key="sesame")
    asked = {"Origin": PAGE, "Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    preflight = server.http.options("/v1/chat/completions", headers=asked)
    response = server.chat(script("Sunny."), headers={"Host": "models.example", "Origin": PAGE, "x-api-key": "sesame"})
    for allowed in (preflight, response):
        assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, PAGE)
    assert server.chat(script("Sunny."), headers={"Origin": "https://other.example"}).status_code == 403


def test_the_first_log_line_gives_the_context(server):
    assert "a context of 8192 tokens" in server.log.splitlines()[0]
    assert server.http.get("/v1/models").json()["data"][0]["context_length"] == 8192


def test_the_default_is_loopback_and_binding_wider_without_a_key_warns(server, start_server):
    assert "http://127.0.0.1:" in server.log
    assert "without --api-key" not in server.log
    wide = start_server(host="0.0.0.0")
    wide.wait_for_log("warning: without --api-key")
    assert wide.http.get("/v1/models", headers={"Host": "page.example"}).status_code == 403


def test_a_shared_server_with_a_key_answers_under_any_name(start_server):
    server = start_server(host="0.0.0.0", api_key="sesame")
    assert server.http.get("/v1/models", headers={"Host": "models.example", "x-api-key": "sesame"}).status_code == 200
    assert "warning" not in server.log
