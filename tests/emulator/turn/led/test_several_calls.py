"""How many calls a led model makes, and in which order."""

from dataclasses import replace

import pytest

from rawcall import Aids
from rawcall.aids.weights import Weights
from rawcall.backends.protocol import Piece

from .weak_model import ACTS, EAGER, WEIGHTS, arguments, pay, push, reset, use_weights


def test_a_draft_that_went_out_amended_is_not_sent_again_as_it_was(led):
    beliefs = {r"force: not given\n$": 3, r"force=true\)\nUser: .*\n$": 9}
    reply = led(*['push(branch="main", force=true),'] * 2, beliefs=beliefs).complete("Push main, 2", tools=[push])
    assert arguments(reply) == [{"branch": "main"}]
    assert reply.trace.decisions[-1].reason == "the reply holds it already"


@pytest.mark.parametrize(("logprob", "hosts"), [(-0.1, ["atlas", "4471"]), (-3.0, ["atlas"])])
def test_an_action_is_not_repeated_with_a_draft_that_the_model_was_reluctant_to_write(led, monkeypatch, logprob, hosts):
    use_weights(monkeypatch, next_call={"bias": 50})
    emulator = led('reset(host="atlas")', 'reset(host="4471")', beliefs={**ACTS, r'"\)\]$': 0.9})
    write = emulator.backend.generate

    def generate(job):
        for place, item in enumerate(write(job)):
            yield replace(item, logprob=0.0 if place else logprob) if isinstance(item, Piece) else item

    monkeypatch.setattr(emulator.backend, "generate", generate)
    reply = emulator.complete("Reset atlas, as ticket 4471 says", tools=[reset])
    assert [call["host"] for call in arguments(reply)] == hosts


@pytest.mark.parametrize(("gain", "aids", "count"), [(9, True, 2), (0, True, 1), (9, Aids(how_many=False), 1)])
def test_another_call_is_sent_where_it_explains_more_of_the_request(led, tools, calls, gain, aids, count):
    drafts = 'get_weather(city="Paris")', 'get_weather(city="Berlin")'
    emulator = led(*drafts, beliefs={r'"Berlin"\)\nUser: .*\n$': gain}, aids=aids)
    reply = emulator.complete("What is the weather in Paris and Berlin?", tools=tools[:1])
    assert calls(reply) == [("get_weather", "Paris"), ("get_weather", "Berlin")][:count]
    assert all(call.confidence for call in reply.tool_calls)


def test_after_an_echo_the_model_goes_on_to_what_is_left(led, tools, calls, weather_round):
    emulator = led('get_weather(city="Paris")', 'get_weather(city="Berlin")', beliefs={r'"Berlin"\)\nUser: .*\n$': 9})
    reply = emulator.complete(weather_round(("Paris", "sunny")), tools=tools[:1])
    assert calls(reply) == [("get_weather", "Berlin")]
    assert any(job.prompt.endswith('[get_weather(city="Paris"),') for job in emulator.backend.jobs)


def test_a_value_from_a_tools_own_result_is_no_reason_to_call_it_again(led, monkeypatch, tools, weather_round):
    weights = Weights({**WEIGHTS.by_question, "next_call": {"bias": -1, "said_value": 2}})
    monkeypatch.setattr("rawcall.turn.settings.default_weights", lambda _: weights)
    messages = weather_round(("Paris", "sunny"))
    for city, count in (("Berlin", 1), ("sunny", 0)):
        emulator = led(f'get_weather(city="{city}")', beliefs=ACTS)
        assert len(emulator.complete(messages, tools=tools[:1]).tool_calls) == count


def run_tests():
    """Run the tests."""


def edit():
    """Edit the file."""


def get_log():
    """Get the log."""


def after(steps):
    messages = [{"role": "user", "content": "Run the tests until they pass."}]
    for number, (name, written, result) in enumerate(steps):
        call = {"id": f"c{number}", "function": {"name": name, "arguments": written}}
        messages += [{"role": "assistant", "tool_calls": [call]}]
        messages += [{"role": "tool", "tool_call_id": call["id"], "content": result}]
    return messages


@pytest.mark.parametrize(
    ("steps", "again"),
    [
        ([("run_tests", "1 of 2"), ("edit", "saved")], True),
        ([("run_tests", "queued")], True),
        ([("run_tests", "1 of 2")], False),
        ([("run_tests", "1 of 2"), ("get_log", "empty")], False),
    ],
)
def test_a_call_is_made_again_only_where_its_result_may_have_changed(led, calls, steps, again):
    messages = after((name, "{}", result) for name, result in steps)
    reply = led(*["run_tests()"] * 9, beliefs=EAGER | ACTS).complete(messages, tools=[run_tests, edit, get_log])
    assert calls(reply) == [("run_tests",)] * again
    assert reply.text == ("" if again else "In words.")


@pytest.mark.parametrize(("belief", "again"), [(0.9, False), (0.999, True)])
@pytest.mark.parametrize(
    "steps",
    [
        [("get_log", "{}", "id 77"), ("reset", '{"host": "77"}', "done")],
        [("reset", '{"host": "a"}', "done"), ("reset", '{"host": "b"}', "done")],
    ],
)
def test_a_call_that_has_served_is_repeated_only_if_the_model_is_sure(led, steps, belief, again):
    draft = 'reset(host="a")' if steps[0][0] == "reset" else "get_log()"
    emulator = led(*[draft] * 9, beliefs=ACTS | {r"assistant\n\[$": belief}, aids=Aids(which=False))
    assert bool(emulator.complete(after(steps), tools=[get_log, reset]).tool_calls) is again


@pytest.mark.parametrize(
    ("result", "branch", "again"), [('{"status": "ok"}', "b", False), ("ok", "a", True), ("2 of 3 hosts", "b", True)]
)
def test_an_action_that_only_said_ok_stands_after_one_on_something_else(led, result, branch, again):
    steps = [("reset", '{"host": "a"}', result), ("push", f'{{"branch": "{branch}"}}', "done")]
    emulator = led(*['reset(host="a")'] * 9, beliefs=ACTS | {r"assistant\n\[$": 0.9}, aids=Aids(which=False))
    assert bool(emulator.complete(after(steps), tools=[reset, push]).tool_calls) is again


def test_a_run_that_must_end_in_a_call_ends_in_its_final_tool(led, tools, calls, weather_round):
    def final_answer(answer: str):
        """Give the answer."""

    messages = weather_round(("Paris", "sunny"), request="Weather in Paris?")
    emulator = led(*['get_weather(city="Paris")'] * 2, 'final_answer(answer="sunny")')
    reply = emulator.complete(messages, tools=[tools[0], final_answer], tool_choice="required")
    assert calls(reply) == [("final_answer", "sunny")]


def test_a_lookup_comes_first_where_the_wanted_call_lacks_its_identifier(led, calls):
    def list_orders(customer_id: int):
        """List the orders."""

    def find_customer(name: str):
        """Find a customer."""

    beliefs = {r"customer id: not given\n$": 3}
    emulator = led("list_orders(customer_id=1)", 'find_customer(name="Ada")', beliefs=beliefs)
    reply = emulator.complete("List Ada's orders", tools=[list_orders, find_customer])
    assert calls(reply) == [("find_customer", "Ada")]


@pytest.mark.parametrize(("said", "made"), [("", []), (" of 100", [("add_bonus", "E7", 100)])])
def test_an_action_behind_a_lookup_does_not_make_up_a_required_value(led, calls, monkeypatch, said, made):
    def add_bonus(employee_id: str, amount: int):
        """Set a bonus."""

    def find_employee(name: str):
        """Get an employee."""

    use_weights(monkeypatch, next_call={"bias": 9})
    call = {"id": "c0", "function": {"name": "find_employee", "arguments": '{"name": "Ada"}'}}
    messages = [
        {"role": "user", "content": f"Add a bonus{said} for Ada"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c0", "content": "E7"},
    ]
    beliefs = ACTS | {r"amount: not given\n$": 3, r"add_bonus\(\.\.\.\)\nUser: .*\n$": 9}
    emulator = led('add_bonus(employee_id="E7", amount=100)', beliefs=beliefs)
    reply = emulator.complete(messages, tools=[add_bonus, find_employee], parallel_tool_calls=False)
    assert calls(reply) == made and reply.text.endswith("?") is not bool(made)


def test_a_call_that_failed_for_its_identifier_is_tried_again_after_the_lookup(led, calls):
    def find_parcel(owner: str):
        """Find a parcel."""

    def track_parcel(parcel_id: str):
        """Track a parcel."""

    drafts = 'track_parcel(parcel_id="Ada")', 'find_parcel(owner="Ada")', 'track_parcel(parcel_id="P7")'
    emulator = led(*drafts, beliefs={r"track_parcel\((\.\.\.|.*P7.)\)\nUser: .*\n$": 20})
    messages, made = [{"role": "user", "content": "Track Ada's parcel"}], []
    for result in ("Error: no such parcel", "P7", "on its way"):
        reply = emulator.complete(messages, tools=[find_parcel, track_parcel], parallel_tool_calls=False)
        made += calls(reply)
        messages += [reply.message, {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": result}]
    assert made == [("track_parcel", "Ada"), ("find_parcel", "Ada"), ("track_parcel", "P7")]


@pytest.mark.parametrize(
    ("first_result", "later", "again"),
    [
        ("Error: unknown city. Did you mean Lyon?", ("Lyon", "sunny"), False),
        ("Error: unknown city. Did you mean Lyon?", ("Lyon", "Error: no connection"), True),
        ("Error: no connection for Lyn and Rome", ("Rome", "hot"), True),
        ("Busy, try again or ask for Lyon", ("Lyon", "sunny"), True),
    ],
)
def test_a_failed_call_is_retried_unless_it_was_corrected(led, tools, calls, weather_round, first_result, later, again):
    messages = weather_round(("Lyn", first_result), later, request="Weather in Lyn and Rome?")
    reply = led(*['get_weather(city="Lyn")'] * 9, beliefs=EAGER).complete(messages, tools=tools[:1])
    assert calls(reply) == [("get_weather", "Lyn")] * again


@pytest.mark.parametrize(("between", "again"), [("edit", True), ("get_log", False)])
def test_a_corrected_call_is_made_again_after_another_tools_action(led, calls, between, again):
    def run_tests(only: str = ""):
        """Run the tests."""

    steps = [("run_tests", "{}", "failed: test_x"), (between, "{}", "done"), ("run_tests", '{"only": "test_x"}', "ok")]
    reply = led(*["run_tests()"] * 9, beliefs=EAGER | ACTS).complete(after(steps), tools=[run_tests, edit, get_log])
    assert calls(reply) == [("run_tests",)] * again


@pytest.mark.parametrize(("said", "count"), [("tin and lead", 2), ("tin and tell me", 1)])
def test_the_second_of_a_pair_of_words_gets_a_draft_of_its_own(led, monkeypatch, said, count):
    def get_price(metal: str):
        """Get a price."""

    use_weights(monkeypatch, next_call={"bias": 9})
    emulator = led('get_price(metal="tin")', 'get_price(metal="lead")', beliefs=ACTS | {r'"\)\]$': 9})
    assert len(emulator.complete(f"price {said}", tools=[get_price]).tool_calls) == count


def test_the_work_grows_in_step_with_the_number_of_calls(led, tools):
    def scored(count):
        drafts = [f"set_timer(minutes={minutes})" + "," * (minutes < count) for minutes in range(1, count + 1)]
        beliefs = {rf"minutes={minutes}\)\nUser: .*\n$": 9 * minutes for minutes in range(1, 9)}
        emulator = led(*drafts, beliefs=beliefs | {rf"minutes=(?!{count}\))\d+\),$": 1})
        reply = emulator.complete(f"Set a timer for each minute up to {count}", tools=tools[1:])
        assert len(reply.tool_calls) == count
        return emulator.backend.scored

    assert scored(60) < 6 * scored(10)


@pytest.mark.parametrize(("said", "drafts"), [("Pay 5 for Lisbon", 1), ("Pay 5 and 7", 2), ("Плати 5 и 7", 2)])
def test_a_value_left_over_in_one_plain_clause_is_worth_no_second_draft(led, said, drafts):
    emulator = led("pay(amount=5)", "pay(amount=5)")
    emulator.complete(said, tools=[pay])
    assert sum(job.logprobs for job in emulator.backend.jobs) == drafts


@pytest.mark.parametrize(("items", "sent"), [({"enum": ["a", "b"]}, 1), ({"type": "string"}, 2)])
def test_a_list_of_choices_in_another_order_makes_no_new_call(led, monkeypatch, items, sent):
    use_weights(monkeypatch, next_call={"bias": 9})
    properties = {"via": {"type": "array", "items": items}}
    tool = {"name": "route", "description": "Get", "parameters": {"properties": properties}}
    emulator = led('route(via=["a", "b"]),', 'route(via=["b", "a"])', beliefs=ACTS | {r"\),$": 3})
    assert len(emulator.complete("Route it", tools=[tool]).tool_calls) == sent


@pytest.mark.parametrize(("purpose", "sent"), [("Get", 2), ("Set", 1)])
def test_a_second_action_needs_as_good_a_chance_as_the_first(led, monkeypatch, purpose, sent):
    use_weights(monkeypatch, next_call={"bias": 0.3})
    tool = {"name": "dues", "description": purpose, "parameters": {"properties": {"who": {"type": "string"}}}}
    emulator = led('dues(who="Ada"),', 'dues(who="Bo")', beliefs=ACTS | {r"\),$": 3})
    assert len(emulator.complete("Ada, as Bo has paid", tools=[tool]).tool_calls) == sent
