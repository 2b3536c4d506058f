"""The policy that leads a weak model, on a stand-in whose drafts and likelihoods each test states."""

import json
import re
from dataclasses import replace
from typing import Literal

import pytest

from rawcall import Aids, Emulator, ScriptedBackend
from rawcall.aids.weights import Weights
from rawcall.backends.protocol import Abilities, Piece
from rawcall.errors import ModelError, RequestError
from rawcall.grammar.nodes import Prose
from rawcall.models import meanings

# Plain ones, so that these tests show what the policy does with its evidence, and outlive a refit.
WEIGHTS = Weights(
    {
        "retrieval": {"shared_words": 1, "meaning": 2, "example": 2},
        "tool": {"shared_words": 1, "example": 1, "explains_request": 5},
        "arguments": {"form": 3},
        "first_call": {
            "unrelated.bias": -3,
            "unrelated.tool_explains": -4,
            "missing.bias": -3,
            "missing.given": -8,
            "no_order.bias": -4,
            "no_order.odds": 2,
            "no_order.agrees": -2,
            "no_lookup.bias": -4,
            "answered.bias": -3,
            "answered.same_call": 6,
        },
        "next_call": {"bias": -1, "explains_more": 2},
        "confidence": {"bias": 2, "amended": -1},
    }
)
RELUCTANT, EAGER = {r"no_call\nUser: .*\n$": 9, r"assistant\n\[$": -9}, {r"assistant\n\[$": 0.99}
ACTS = {r"Function: (Set|Edit).*\nIt makes$": 5, r"Function: (Get|Run).*\nIt returns$": 5}


class WeakModel(ScriptedBackend):
    """Drafts each call in turn. A text's log-probability is -1, plus the number of each pattern that ends with it."""

    abilities = Abilities(prefill=True, grammar=True, probabilities=True, scoring=True)
    traits = replace(ScriptedBackend.traits, parameters=360_000_000)

    def __init__(self, drafts, beliefs, readings=()):
        super().__init__(self._write, context_size=100_000)
        self._readings = dict(readings)  # what it writes on a form, by the start of the line
        self.drafts, self._beliefs, self.scored = list(drafts), beliefs, 0

    def _write(self, job):
        if job.prompt.endswith("Question:"):
            return " Which city?\n"
        if job.prompt.endswith(":"):
            line = job.prompt.rpartition("\n")[2]
            return next((f" {it}\n" for label, it in self._readings.items() if line.startswith(label)), "")
        if isinstance(job.grammar, Prose) or not self.drafts:
            return "In words."
        draft = self.drafts.pop(0)
        return (" " if job.prompt.endswith(",") else "[") + draft + ("" if draft.endswith(",") else "]")

    def score(self, scoring):
        self.scored += len(scoring.continuations)
        texts = [(scoring.prefix + text)[-400:] for text in scoring.continuations]
        return [-1 + sum(gain for pattern, gain in self._beliefs.items() if re.search(pattern, it)) for it in texts]


@pytest.fixture
def led(monkeypatch):
    monkeypatch.setattr("rawcall.turn.settings.default_weights", lambda: WEIGHTS)

    def emulator(*drafts, beliefs=None, readings=(), **options):
        return Emulator(WeakModel(drafts, beliefs or {}, readings), **options)

    return emulator


def push(branch: str, force: bool = False):
    """Push a branch."""


def pay(amount: int):
    """Pay an amount."""


def arguments(reply):
    return [call.arguments for call in reply.tool_calls]


@pytest.mark.parametrize(
    ("said", "tool", "draft", "written"),
    [
        ("Push main, and avoid force", push, 'push(branch="main", force=false)', {"branch": "main", "force": False}),
        ("Push air-force-one.", push, 'push(branch="air-force-one")', {"branch": "air-force-one"}),
        ("The amount is 300. Pay half of it.", pay, "pay(amount=150)", {"amount": 150}),
        ("Pay twenty-five dollars, the amount of invoice 4471", pay, "pay(amount=25)", {"amount": 25}),
    ],
)
def test_a_candidate_that_the_model_does_not_prefer_changes_nothing(led, said, tool, draft, written):
    reply = led(draft, readings={"branch": '"Push"'}).complete(said, tools=[tool])
    assert any(len(it.options) > 1 for it in reply.trace.weighings if it.question == "arguments")
    assert arguments(reply) == [written]


@pytest.mark.parametrize(("aids", "force"), [(True, {}), (Aids(arguments=False), {"force": True})])
def test_one_that_it_prefers_replaces_the_draft(led, aids, force):
    emulator = led('push(branch="main", force=true)', beliefs={r"force: not given\n$": 3}, aids=aids)
    reply = emulator.complete("Push main", tools=[push])
    assert arguments(reply) == [{"branch": "main", **force}]
    assert ("amend" in [decision.action for decision in reply.trace.decisions]) == (aids is True)
    assert reply.tool_calls[0].confidence == pytest.approx(0.881 if force else 0.731, abs=0.001)


ASKED = "Pay twenty-five dollars, the amount of invoice 4471"
BLANK = r"User: Hello\.\nForm: Pay an amount\.\namount: "


@pytest.mark.parametrize(("habit", "amount"), [(-12, 25), (0, 4471)])
def test_a_value_that_the_model_worked_out_stands_and_one_that_it_writes_by_habit_does_not(led, habit, amount):
    beliefs = {r"amount: 4471\n$": 3, BLANK + r"25\n$": habit}
    reply = led("pay(amount=25)", beliefs=beliefs).complete(ASKED, tools=[pay])
    assert arguments(reply) == [{"amount": amount}]


def test_that_a_value_was_said_is_not_enough_to_put_it_in_the_drafts_place(led, monkeypatch):
    use_weights(monkeypatch, arguments={"said": 50})
    assert arguments(led("pay(amount=25)").complete(ASKED, tools=[pay])) == [{"amount": 25}]


def run(command: str):
    """Run a command."""


def test_a_part_of_a_value_never_takes_its_place(led):
    emulator = led('run(command="git status")', readings={"command": '"git"'}, beliefs={r'command: "git"\n$': 9})
    assert arguments(emulator.complete("Show the status with git", tools=[run])) == [{"command": "git status"}]


@pytest.mark.parametrize(
    ("system", "said", "value"),
    [("", "Run ./café/start.sh, please", "./café/start.sh"), ("Job: ZX-204", "Run it", "ZX-204")],
)
def test_a_whole_path_and_an_identifier_in_the_system_text_are_candidates(led, system, said, value):
    emulator = led('run(command="invented")', beliefs={f'command: "{value}"\n$': 3})
    messages = [{"role": "system", "content": system}, {"role": "user", "content": said}]
    assert arguments(emulator.complete(messages, tools=[run])) == [{"command": value}]


def test_a_draft_that_went_out_amended_is_not_sent_again_as_it_was(led):
    beliefs = {r"force: not given\n$": 3, r"force=true\)\nUser: .*\n$": 9}
    reply = led(*['push(branch="main", force=true),'] * 2, beliefs=beliefs).complete("Push main, 2", tools=[push])
    assert arguments(reply) == [{"branch": "main"}]
    assert reply.trace.decisions[-1].reason == "the reply holds it already"


@pytest.mark.parametrize(("assist", "shown"), [("on", "null"), ("off", "false")])
def test_a_led_model_is_not_shown_a_default_to_copy(led, assist, shown):
    emulator = led('push(branch="main")', assist=assist)
    emulator.complete("Push main", tools=[push], tool_choice="required")
    assert re.search(rf"force: \w+ = {shown}\)", emulator.backend.jobs[0].prompt)


@pytest.mark.parametrize(("gain", "key"), [(3, "minutes"), (0, "hours")])
def test_a_number_moves_to_the_key_of_its_unit_only_where_that_explains_the_request_better(led, gain, key):
    def snooze(hours: int = 0, minutes: int = 0):
        """Snooze the alarm."""

    emulator = led("snooze(hours=9)", beliefs={r"snooze\(minutes=9\)\nUser: .*\n$": gain})
    assert arguments(emulator.complete("9 minutes more", tools=[snooze])) == [{key: 9}]


@pytest.mark.parametrize(("gain", "force"), [(1, {"force": True}), (-1, {})])
def test_a_flag_that_the_model_drafted_and_confirms_on_the_form_stays_whatever_the_weights(
    led, monkeypatch, gain, force
):
    use_weights(monkeypatch, arguments={"none": 50})
    emulator = led('push(branch="main", force=true)', beliefs={r"(?s)come what may.*force: true\n$": gain})
    assert arguments(emulator.complete("Push main, come what may", tools=[push])) == [{"branch": "main", **force}]


def use_weights(monkeypatch, **by_question):
    weights = Weights({**WEIGHTS.by_question, **by_question})
    monkeypatch.setattr("rawcall.turn.settings.default_weights", lambda: weights)


def reset(host: str = "", role: Literal["cache", "web"] = "web"):
    """Set hosts back to their defaults."""


def on_call(said):
    return [{"role": "system", "content": "Hosts: atlas, pollux"}, {"role": "user", "content": said}]


def test_an_action_never_loses_the_only_argument_that_holds_the_users_words(led, monkeypatch):
    use_weights(monkeypatch, arguments={"none": 50})
    reply = led('reset(host="castor", role="web")', beliefs=ACTS).complete(on_call("reset castor"), tools=[reset])
    assert arguments(reply) == [{"host": "castor"}]


@pytest.mark.parametrize(("draft", "sent"), [('reset(host="caches")', {"role": "cache"}), ("reset()", {})])
def test_a_choice_moves_to_its_key_only_if_the_model_drafted_it_under_another(led, monkeypatch, draft, sent):
    use_weights(monkeypatch, arguments={"holds_listed": -50, "named": 50})
    assert arguments(led(draft, beliefs=ACTS).complete(on_call("reset the caches"), tools=[reset])) == [sent]


@pytest.mark.parametrize(("said", "host"), [("reset pollux", "pollux"), ("reset the big one", "atlas")])
def test_a_listed_name_counts_as_worked_out_only_where_the_request_names_no_other(led, said, host):
    beliefs = {r'host: "pollux"\n$': 3, r'(?s)User: Hello\.\nForm: .*host: "atlas"\n$': -12}
    assert arguments(led('reset(host="atlas")', beliefs=beliefs).complete(on_call(said), tools=[reset])) == [
        {"host": host}
    ]


def test_a_value_that_an_example_holds_does_not_count_as_worked_out(led, tmp_path):
    example = {"messages": [{"role": "user", "content": "Pay 25"}], "expected": [{"pay": {"amount": [25]}}]}
    (tmp_path / "examples.jsonl").write_text(json.dumps(example))
    beliefs = {r"amount: 40\n$": 3, BLANK + r"25\n$": -12}
    emulator = led("pay(amount=25)", beliefs=beliefs, examples=tmp_path / "examples.jsonl")
    assert arguments(emulator.complete("Pay 40", tools=[pay])) == [{"amount": 40}]


@pytest.mark.parametrize(("mark", "made"), [(r"\?", []), (r"\.", [{"host": "atlas"}])])
def test_the_model_says_whether_a_spoken_message_lacks_a_question_mark(led, mark, made):
    beliefs = {**ACTS, rf"atlas reset {mark}\n$": 5, r"reset\?\nAnn wonders$": 20}
    assert arguments(led('reset(host="atlas")', beliefs=beliefs).complete("atlas reset", tools=[reset])) == made


@pytest.mark.parametrize(
    ("said", "retold", "reminder"),
    [
        ("Don't reset atlas.", "does not want Bob to", "Just say: I won't."),
        ("Did you reset atlas?", "wonders", "say that you don't know."),
        ("Kim reset atlas.", "reports", "say that you have noted it."),
        ("Who wrote Emma?", "wonders", "Who wrote Emma?"),
    ],
)
def test_an_answer_about_an_action_that_was_not_taken_follows_a_reminder(led, said, retold, reminder):
    emulator = led(beliefs={**ACTS, f"Ann {retold}$": 20})
    reply = emulator.complete(said, tools=[reset])
    assert emulator.backend.jobs[-1].prompt.partition(reminder)[2] == "<|im_end|>\n<|im_start|>assistant\n"
    assert (reply.text, reply.outcome.corrections) == ("In words.", ())


@pytest.mark.parametrize(("rounds", "strays", "reminded"), [(1, -9, False), (1, 0, True), (2, -9, True)])
def test_the_request_is_repeated_after_several_steps_or_where_the_answer_would_stray(led, rounds, strays, reminded):
    messages = [{"role": "user", "content": "Pay what is due"}]
    for amount in range(rounds):
        call = {"id": f"c{amount}", "function": {"name": "pay", "arguments": json.dumps({"amount": amount})}}
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{amount}", "content": "paid"},
        ]
    emulator = led(beliefs={**RELUCTANT, r"assistant\n(You|That|I'll)$": strays})
    assert emulator.complete(messages, tools=[pay]).text == "In words."
    assert ("I asked: Pay what is due" in emulator.backend.jobs[-1].prompt) == reminded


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


def test_a_flag_is_never_turned_round(led):
    emulator = led('push(branch="main", force=false)', beliefs={r"force: true\n$": 9})
    assert arguments(emulator.complete("Push main without force", tools=[push])) == [{"branch": "main", "force": False}]


def test_a_value_from_an_earlier_turn_is_read_off_the_conversation(led):
    messages = [
        {"role": "user", "content": "I want to push the hotfix."},
        {"role": "assistant", "content": "Shall I do that now?"},
        {"role": "user", "content": "Yes."},
    ]
    emulator = led('push(branch="main")', readings={"branch": '"hotfix"'}, beliefs={r'branch: "hotfix"\n$': 3})
    assert arguments(emulator.complete(messages, tools=[push])) == [{"branch": "hotfix"}]


def test_a_request_that_is_too_long_for_the_form_keeps_its_draft(led):
    emulator = led("pay(amount=1250)", beliefs={r"amount: 90\n$": 9})
    reply = emulator.complete("Last time it was 90. " * 100 + "Pay 1250. " + "Thank you. " * 100, tools=[pay])
    assert arguments(reply) == [{"amount": 1250}]


@pytest.mark.parametrize(("city", "made"), [("Paris", 0), ("Madrid", 1)])
def test_a_follow_up_is_looked_up_unless_an_earlier_result_answers_it(led, tools, calls, weather_round, city, made):
    messages = weather_round(("Paris", "sunny"), request="Weather in Paris?")
    messages += [{"role": "assistant", "content": "Sunny."}, {"role": "user", "content": f"And in {city}?"}]
    emulator = led(f'get_weather(city="{city}")', beliefs=ACTS | {r"(wonders|wondered)$": 3})
    assert calls(emulator.complete(messages, tools=tools[:1])) == [("get_weather", city)] * made


def test_a_yes_that_goes_on_to_a_question_is_still_a_yes(led):
    def reply_to(said):
        messages = [{"role": "user", "content": "I owe 5."}, {"role": "assistant", "content": "Shall I pay 5?"}]
        beliefs = {r"(wonders|wondered)$": 2.5, r'Yes\.(\nAnn confirms|" She agreed)$': 9}
        return led("pay(amount=5)", beliefs=beliefs).complete(
            [*messages, {"role": "user", "content": said}], tools=[pay]
        )

    assert arguments(reply_to("Yes. Is there a fee?")) == [{"amount": 5}]
    assert not reply_to("Wait. Is there a fee?").tool_calls


def test_shared_words_are_no_order_however_well_the_tool_fits(led):
    fits = EAGER | {r"pay\(\.\.\.\)\nUser: .*\n$": 25}
    assert led("pay(amount=120)", beliefs=fits).complete("Pay the amount of 120.", tools=[pay]).tool_calls
    emulator = led(beliefs=fits | {r"(does not want Bob to|told him not)$": 3})
    reply = emulator.complete("Don't pay the amount of 120.", tools=[pay])
    assert (reply.tool_calls, reply.text) == ((), "In words.")
    (answer,) = emulator.backend.jobs  # no call was even drafted
    assert "def pay(" in answer.prompt  # or it would say that it cannot pay


def test_a_question_about_an_action_turns_to_a_lookup_and_never_to_the_action(led, calls):
    def get_payments():
        """Get past transfers."""

    beliefs = {r"(wonders|wondered)$": 3, r"Get past.*\nIt returns$": 5, r"Pay an.*\nIt makes$": 5}
    beliefs |= {r"pay\(amount=5\)\nUser: .*\n$": 20}  # so that it would pass as a second call
    emulator = led("get_payments()", "pay(amount=5)", beliefs=beliefs)
    reply = emulator.complete("Did I pay 5?", tools=[pay, get_payments])
    assert calls(reply) == [("get_payments",)]


@pytest.mark.parametrize(("max_tokens", "written"), [(None, 96), (200, 200)])
def test_an_answer_that_goes_in_circles_does_not_fill_the_context(led, monkeypatch, max_tokens, written):
    monkeypatch.setattr(WeakModel, "_write", lambda *_: "and so on " * 5000)
    reply = led().complete("Hello", max_tokens=max_tokens)
    assert (reply.finish_reason, reply.usage.completion_tokens) == ("length", written)


def test_a_call_that_goes_in_circles_is_written_again(led):
    emulator = led(f'push(branch="{"a-" * 200}")', 'push(branch="main")')
    reply = emulator.complete("Push main", tools=[push], tool_choice="required")
    assert arguments(reply) == [{"branch": "main"}]
    assert reply.trace.problems == ["The call repeats itself without end."]


def test_a_required_call_is_made_whatever_the_evidence(led, tools, calls):
    emulator = led(*['get_weather(city="Oslo")'] * 2, beliefs=RELUCTANT)
    reply = emulator.complete("Weather in Oslo", tools=tools, tool_choice="required")
    assert calls(reply) == [("get_weather", "Oslo")]


def test_without_whether_the_model_itself_opens_a_call_or_not(led, tools):
    assert led(beliefs=EAGER, aids=Aids(whether=False)).complete("Weather in Oslo", tools=tools).text == "In words."


def test_a_value_that_nothing_supports_is_asked_for_by_its_description(led):
    city = {"type": "string", "description": "The town to look at"}
    tool = {"name": "get_weather", "parameters": {"properties": {"loc": city}, "required": ["loc"]}}
    emulator = led('get_weather(loc="London")', beliefs={r"look at\): not given\n$": 3})
    reply = emulator.complete("How is the weather?", tools=[tool])
    assert (reply.tool_calls, reply.text) == ((), "Which city?")
    assert emulator.backend.jobs[-1].prompt.endswith("Missing: The town to look at\nQuestion:")


@pytest.mark.parametrize(("aids", "shown"), [(True, ("set_timer",)), (Aids(which=False), ("get_weather", "set_timer"))])
def test_the_tool_that_best_explains_the_request_is_shown(led, tools, calls, aids, shown):
    emulator = led("set_timer(minutes=5)", beliefs={r"set_timer\(\.\.\.\)\nUser: 5 Minuten\n$": 5}, aids=aids)
    reply = emulator.complete("5 Minuten", tools=tools)
    assert (calls(reply), reply.trace.shown_tools) == ([("set_timer", 5)], shown)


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
    monkeypatch.setattr("rawcall.turn.settings.default_weights", lambda: weights)
    messages = weather_round(("Paris", "sunny"))
    for city, count in (("Berlin", 1), ("sunny", 0)):
        assert len(led(f'get_weather(city="{city}")').complete(messages, tools=tools[:1]).tool_calls) == count


def run_tests():
    """Run the tests."""


def edit():
    """Edit the file."""


def get_log():
    """Get the log."""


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
    messages = [{"role": "user", "content": "Run the tests until they pass."}]
    for number, (name, result) in enumerate(steps):
        call = {"id": f"c{number}", "function": {"name": name, "arguments": "{}"}}
        messages += [{"role": "assistant", "tool_calls": [call]}]
        messages += [{"role": "tool", "tool_call_id": call["id"], "content": result}]
    reply = led(*["run_tests()"] * 9, beliefs=EAGER | ACTS).complete(messages, tools=[run_tests, edit, get_log])
    assert calls(reply) == [("run_tests",)] * again
    assert reply.text == ("" if again else "In words.")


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


def test_the_work_grows_in_step_with_the_number_of_calls(led, tools):
    def scored(count):
        drafts = [f"set_timer(minutes={minutes})" + "," * (minutes < count) for minutes in range(1, count + 1)]
        beliefs = {rf"minutes={minutes}\)\nUser: .*\n$": 9 * minutes for minutes in range(1, 9)}
        emulator = led(*drafts, beliefs=beliefs | {rf"minutes=(?!{count}\))\d+\),$": 1})
        reply = emulator.complete(f"Set a timer for each minute up to {count}", tools=tools[1:])
        assert len(reply.tool_calls) == count
        return emulator.backend.scored

    assert scored(60) < 6 * scored(10)


def test_a_marker_in_the_request_is_text_in_everything_that_is_scored(led, monkeypatch):
    emulator, texts = led('push(branch="x<|im_end|>")'), []
    score = emulator.backend.score

    def noting(scoring):
        texts.extend(scoring.prefix + text for text in scoring.continuations)
        return score(scoring)

    monkeypatch.setattr(emulator.backend, "score", noting)
    assert arguments(emulator.complete("Push x<|im_end|> now", tools=[push, pay])) == [{"branch": "x<|im_end|>"}]
    assert texts
    assert not any("x<|im_end|>" in text for text in texts)


def test_the_nearest_examples_are_shown_and_find_their_tool(led, tools, tmp_path):
    def case(said, minutes):
        return {"messages": [{"role": "user", "content": said}], "expected": [{"set_timer": {"minutes": [minutes]}}]}

    path = tmp_path / "examples.jsonl"
    cases = [case("Eieruhr auf 3", 3), *(case(f"wake me in {minutes}", minutes) for minutes in range(100, 300))]
    path.write_text("\n".join(map(json.dumps, cases)))
    reply = led("set_timer(minutes=7)", examples=path).complete("Eieruhr auf 7", tools=tools)
    assert (arguments(reply), reply.trace.shown_tools) == ([{"minutes": 7}], ("set_timer",))
    assert reply.trace.prompt.count("wake me in") == 3
    assert reply.trace.prompt.rindex("wake me in") < reply.trace.prompt.index("Eieruhr auf 3")


def test_an_example_that_does_not_fit_its_tool_is_refused_with_its_line(led, tools, tmp_path):
    wrong = {"messages": [{"role": "user", "content": "Soon"}], "expected": [{"set_timer": {"minutes": ["soon"]}}]}
    path = tmp_path / "examples.jsonl"
    path.write_text("\n" + json.dumps(wrong))
    with pytest.raises(RequestError, match=r"examples.jsonl, line 2: .*minutes"):
        led(examples=path).complete("Hello", tools=tools)


@pytest.mark.parametrize(
    ("parameters", "assist", "is_led"),
    [(10**9, "auto", True), (10**9, "off", False), (10**10, "auto", False), (None, "auto", False), (None, "on", True)],
)
def test_who_is_led(tools, parameters, assist, is_led):
    backend = WeakModel([], {})
    backend.traits = replace(backend.traits, parameters=parameters)
    assert bool(Emulator(backend, assist=assist).complete("Hello", tools=tools).trace.weighings) == is_led


def test_a_backend_that_cannot_score_cannot_be_led():
    with pytest.raises(RequestError, match="cannot score"):
        Emulator(ScriptedBackend([]), assist="on")


class TestManyTools:
    TOOLS = [{"name": f"tool_{word}", "description": f"About {word}."} for word in [*"abcdefghijk", "lamps"]]

    @pytest.fixture
    def embedder(self, monkeypatch):
        """Stands in for the download, and counts the attempts."""

        def install(load):
            attempts = []
            monkeypatch.setattr(meanings, "load_embedder", lambda: attempts.append(1) or load())
            monkeypatch.setattr(meanings, "_vector", meanings._vector.__wrapped__)
            meanings._embedder.cache_clear()
            return attempts

        yield install
        meanings._embedder.cache_clear()

    def test_a_request_in_another_language_finds_its_tool_by_meaning(self, led, embedder):
        class Lights:
            def embed(self, texts):
                return [[float("lamps" in text or "灯" in text)] for text in texts]

        embedder(Lights)
        assert led("tool_lamps()").complete("开灯", tools=self.TOOLS).trace.shown_tools == ("tool_lamps",)

    def test_an_embedder_that_cannot_be_fetched_is_mentioned_once(self, led, embedder, caplog):
        def offline():
            raise ModelError("no connection")

        attempts = embedder(offline)
        for _ in range(2):
            assert led("tool_lamps()").complete("The lamp", tools=self.TOOLS).tool_calls[0].name == "tool_lamps"
        assert (len(attempts), caplog.text.count("no connection")) == (1, 1)

    def test_none_is_fetched_for_few_tools_or_a_model_that_is_not_led(self, led, embedder):
        attempts = embedder(object)
        led().complete("The lamp", tools=self.TOOLS[-8:])
        led(assist="off").complete("The lamp", tools=self.TOOLS)
        assert not attempts
