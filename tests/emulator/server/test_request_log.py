"""What the log says, and what it keeps to itself."""


def test_a_request_is_one_line_without_message_text(start_server, script):
    server = start_server()
    server.chat(script("A private answer."))
    server.chat(script(""), messages=[{"role": "user", "content": [{"type": "private"}]}])
    server.http.get("/two%0Alines%1B?private=1")
    server.wait_for_log("GET /two%0Alines%1B 404")
    _, answered, refused, _ = server.log.splitlines()
    assert "POST /v1/chat/completions 200" in answered
    assert 'calls=0 finish="stop"' in answered
    assert " 400 " in refused
    assert "private" not in server.log
    assert "Paris" not in server.log


def test_messages_are_logged_when_asked_for_and_stay_on_one_line(start_server, script):
    server = start_server(log_messages=True)
    server.chat(script("Two\nlines."))
    line = server.wait_for_log("POST .*")[0]
    assert "Paris and Berlin" in line
    assert r"Two\nlines." in line


def test_debug_shows_the_prompt_and_the_raw_output_without_terminal_escapes(start_server, script):
    server = start_server(debug=True)
    server.chat(model := script("<think>Easy.</think>\x1b[2JSunny."))
    server.wait_for_log("POST ")
    assert model.prompt.replace("\n", "\n    ") in server.log
    assert r"<think>Easy.</think>\x1b[2JSunny." in server.log
