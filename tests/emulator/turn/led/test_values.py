"""Which values a led model's calls get."""

import json
from typing import Literal

import pytest

from rawcall import Aids

from .weak_model import ACTS, arguments, pay, push, reset, use_weights


@pytest.mark.parametrize(
    ("said", "tool", "draft", "written"),
    [
        ("Push main, and avoid force", push, 'push(branch="main", force=false)', {"branch": "main", "force": False}),
        ("Push air-force-one.", push, 'push(branch="air-force-one")', {"branch": "air-force-one"}),
        ("The amount is 300. Pay half of it.", pay, "pay(amount=150)", {"amount": 150}),
        ("Pay a quarter of a hundred, the amount of invoice 4471", pay, "pay(amount=25)", {"amount": 25}),
    ],
)
def test_a_candidate_that_the_model_does_not_prefer_changes_nothing(led, said, tool, draft, written):
    reply = led(draft, readings={"branch": '"other"'}).complete(said, tools=[tool])
    assert any(len(it.options) > 1 for it in reply.trace.weighings if it.question == "arguments")
    assert arguments(reply) == [written]


@pytest.mark.parametrize(("aids", "force"), [(True, {}), (Aids(arguments=False), {"force": True})])
def test_one_that_it_prefers_replaces_the_draft(led, aids, force):
    emulator = led('push(branch="main", force=true)', beliefs={r"force: not given\n$": 3}, aids=aids)
    reply = emulator.complete("Push main", tools=[push])
    assert arguments(reply) == [{"branch": "main", **force}]
    assert ("amend" in [decision.action for decision in reply.trace.decisions]) == (aids is True)
    assert reply.tool_calls[0].confidence == pytest.approx(0.881 if force else 0.731, abs=0.001)


ASKED = "Pay a quarter of a hundred, the amount of invoice 4471"

BLANK = r"User: Hello\.\nForm: Pay an amount\.\namount: "


@pytest.mark.parametrize(("habit", "amount"), [(-12, 25), (0, 4471)])
def test_a_value_that_the_model_worked_out_stands_and_one_that_it_writes_by_habit_does_not(led, habit, amount):
    beliefs = {r"amount: 4471\n$": 3, BLANK + r"25\n$": habit}
    reply = led("pay(amount=25)", beliefs=beliefs).complete(ASKED, tools=[pay])
    assert arguments(reply) == [{"amount": amount}]


def test_that_a_value_was_said_is_not_enough_to_put_it_in_the_drafts_place(led, monkeypatch):
    use_weights(monkeypatch, arguments={"said": 50})
    assert arguments(led("pay(amount=25)").complete(ASKED, tools=[pay])) == [{"amount": 25}]


@pytest.mark.parametrize(
    ("purpose", "owner", "sent"), [("Get", "Ada", "Ada"), ("Get", "us", "Bo"), ("Set", "Ada", "Bo")]
)
def test_a_name_that_explains_the_request_replaces_only_a_lookups_value(led, monkeypatch, purpose, owner, sent):
    use_weights(monkeypatch, arguments={"said": 50})
    tool = {"name": "orders", "description": purpose, "parameters": {"properties": {"owner": {"type": "string"}}}}
    beliefs = ACTS | {rf'owner="{owner}"\)\nUser: .*\n$': 3}
    emulator = led('orders(owner="Bo")', beliefs=beliefs, readings={"owner": f'"{owner}"'})
    assert arguments(emulator.complete(f"The orders of {owner}", tools=[tool])) == [{"owner": sent}]


@pytest.mark.parametrize(("said", "is_kept"), [("six months", True), ("some time", False)])
def test_only_a_value_that_something_speaks_for_has_the_benefit_of_the_doubt(led, monkeypatch, said, is_kept):
    def get_rain(span: Literal["six_months", "year"] = "year"):
        """Get the rainfall."""

    use_weights(monkeypatch, arguments={"none": 0.2})
    reply = led('get_rain(span="six_months")', beliefs=ACTS).complete(f"Rain over {said}", tools=[get_rain])
    assert arguments(reply) == [{"span": "six_months"} if is_kept else {}]


def test_a_value_counts_against_a_line_where_another_fits_it_better(led, monkeypatch):
    def get_songs(genre: str = "", artist: str = ""):
        """Get songs."""

    use_weights(monkeypatch, arguments={"drafted": 1, "better_elsewhere": -2})
    emulator = led('get_songs(genre="Ada", artist="Ada")', beliefs=ACTS | {r'artist: "Ada"\n$': 3})
    assert arguments(emulator.complete("Songs of Ada", tools=[get_songs])) == [{"artist": "Ada"}]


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


def test_an_actions_flag_is_never_turned_round(led):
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


def find_dish(name: str):
    """Get a recipe."""


def drop_table(name: str):
    """Edit the database by dropping a table."""


@pytest.mark.parametrize(
    ("said", "tool", "value", "is_plain"),
    [
        ("Find the dish risotto", find_dish, "risotto", True),
        ("Drop the table 'logs'", drop_table, "logs", True),
        ("How do I cook risotto?", find_dish, "risotto", False),
        ("Find a dish with rice", find_dish, "risotto", False),
        ("Find a dish", find_dish, "dish", False),
        ("Drop the table from before", drop_table, "from before", False),
    ],
)
def test_the_form_is_skipped_where_the_request_names_the_tool_and_each_value(led, said, tool, value, is_plain):
    emulator = led(f'{tool.__name__}(name="{value}")', beliefs=ACTS)
    assert arguments(emulator.complete(said, tools=[tool])) == [{"name": value}]
    assert any("Form:" in job.prompt for job in emulator.backend.jobs) != is_plain


def get_case(number: int, history: bool = False):
    """Get a case."""


@pytest.mark.parametrize(("said", "history"), [("Case 7 with its history", True), ("Case 7", False)])
def test_a_lookups_flag_may_be_turned_round_where_the_user_speaks_of_it(led, said, history):
    emulator = led("get_case(number=7, history=false)", beliefs=ACTS | {r"history: true\n$": 3})
    assert arguments(emulator.complete(said, tools=[get_case])) == [{"number": 7, "history": history}]


@pytest.mark.parametrize(
    ("said", "agrees"), [("with its history", 1), ("without its history", -1), ("or not, its history", 1)]
)
def test_a_denial_before_a_flags_name_counts_against_true(led, said, agrees):
    reply = led("get_case(number=7, history=true)", beliefs=ACTS).complete(f"Case 7 {said}", tools=[get_case])
    *_, line = (it for it in reply.trace.weighings if it.question == "arguments")
    assert [features.get("flag_agrees") for features in line.features] == [agrees, None, -agrees]


@pytest.mark.parametrize(
    ("description", "said", "place"),
    [
        ("A place", "Go to Bergen Old Harbour today", "Bergen Old Harbour"),
        ("City and country", "Go to Bergen, Norway", "Bergen, Norway"),
        ("A place", "Go to Bergen, Oslo and Narvik", "Bergen"),
        ("A place", "Tell Bergen I am on my way", "Bergen"),
    ],
)
def test_a_name_that_the_draft_cut_short_is_offered_whole(led, monkeypatch, description, said, place):
    use_weights(monkeypatch, arguments={"completes_draft": 9})
    tool = {"name": "sail", "parameters": {"properties": {"port": {"type": "string", "description": description}}}}
    reply = led('sail(port="Bergen")', beliefs={r"not given\n$": -1}).complete(said, tools=[tool])
    assert arguments(reply) == [{"port": place}]


@pytest.mark.parametrize(
    ("said", "amount"),
    [
        ("forty-two", 42),
        ("seven", 7),
        ("fifteen", 15),
        ("one", 9),
        ("two hundred", 9),
        ("seven thirty", 7),
        ("six forty two", 42),
    ],
)
def test_a_small_number_in_words_is_a_candidate(led, said, amount):
    reply = led("pay(amount=9)", beliefs={r"amount: (42|15|7|37|1|2)\n$": 3}).complete(f"Pay {said}", tools=[pay])
    assert arguments(reply) == [{"amount": amount}]


@pytest.mark.parametrize(
    ("said", "kind", "drafted", "sent"),
    [
        ("7,25 euros", "number", 725, 7.25),
        ("7,25 euros", "number", 7250, 7.25),
        ("1.007,25 euros", "number", 100725, 1007.25),
        ("7,25 euros", "integer", 725, 725),
        ("7.25 euros", "number", 725, 725),
        ("the invoices (7,25)", "number", 725, 725),
        ("the invoices 3,7,25", "number", 725, 725),
    ],
)
def test_a_number_that_lost_its_decimal_comma_does_not_count_as_worked_out(led, said, kind, drafted, sent):
    tool = {"name": "pay", "description": "Pay an amount.", "parameters": {"properties": {"amount": {"type": kind}}}}
    beliefs = {r"amount: (7|7\.25|1007\.25)\n$": 3, r"\.25\n$": 1, BLANK + rf"{drafted}\n$": -12}
    reply = led(f"pay(amount={drafted})", beliefs=beliefs).complete(f"Pay {said}", tools=[tool])
    assert arguments(reply) == [{"amount": sent}]


def test_a_word_of_the_tools_name_never_takes_a_values_place(led):
    emulator = led('push(branch="main")', readings={"branch": '"Push"'}, beliefs={r'branch: "Push"\n$': 9})
    assert arguments(emulator.complete("Push it", tools=[push])) == [{"branch": "main"}]


def tool_with(purpose, **properties):
    return {"name": "visit", "description": purpose, "parameters": {"properties": properties}}


@pytest.mark.parametrize(
    ("description", "said", "belief", "sent"),
    [
        ("The city and state", "Tulsa", -1, "Tulsa, OK"),
        ("The city and state", "Tulsa", -4, "Tulsa"),
        ("The city and state", "Tulsa, Oklahoma", -1, "Tulsa, Oklahoma"),
        ("The city", "Tulsa", 3, "Tulsa"),
    ],
)
def test_the_model_may_add_the_region_that_a_parameter_asks_for(led, monkeypatch, description, said, belief, sent):
    use_weights(monkeypatch, arguments={"lacks_region": -3, "none": -9})
    tool = tool_with("Get sights.", place={"type": "string", "description": description})
    beliefs = ACTS | {r'"Tulsa, \w+"\n$': belief}
    emulator = led('visit(place="Tulsa")', beliefs=beliefs, readings={"Tulsa,": ' OK"'})
    assert arguments(emulator.complete(f"What is there in {said}?", tools=[tool])) == [{"place": sent}]


@pytest.mark.parametrize(("purpose", "sent"), [("Get", ["Wheelchair ramps", "Cafe"]), ("Set", None)])
def test_only_a_lookups_list_may_be_changed_to_the_items_that_were_said(led, purpose, sent):
    drafted, items = ["Wheelchair ramps", "Zoo"], {"enum": ["Wheelchair ramps", "Zoo", "Cafe"]}
    tool = tool_with(purpose, having={"type": "array", "items": items})
    emulator = led(f"visit(having={json.dumps(drafted)})", beliefs=ACTS | {r'"Cafe"\]\n$': 3})
    reply = emulator.complete("A park with a cafe, for my wheelchair", tools=[tool])
    assert arguments(reply) == [{"having": sent or drafted}]


@pytest.mark.parametrize(
    ("said", "rooms"), [("I need one room", 1), ("I like that one", 3), ("I want one of these", 3)]
)
def test_one_is_a_candidate_only_where_it_counts_something(led, said, rooms):
    tool = tool_with("Get hotels.", rooms={"type": "integer"})
    reply = led("visit(rooms=3)", beliefs=ACTS | {r"rooms: 1\n$": 3}).complete(said, tools=[tool])
    assert arguments(reply) == [{"rooms": rooms}]


def test_a_draft_without_end_is_followed_by_one_with_fewer_parameters(led):
    keys = ["depth", "height", "weight", "width", "colour", "notes"]
    tool = tool_with("Get sights.", **{key: {"type": "string"} for key in keys})
    endless = 'visit(colour="red", notes="' + " ".join(map(str, range(400)))
    emulator = led(endless, 'visit(colour="red")', beliefs=ACTS)
    reply = emulator.complete("Sights whose colour is red, with notes", tools=[tool])
    assert arguments(reply) == [{"colour": "red"}]
    first, second = (repr(job.grammar) for job in emulator.backend.jobs if job.logprobs)
    assert [key for key in keys if key in first] == keys
    assert [key for key in keys if key in second] == ["width", "colour"]


def test_an_action_gets_no_guessed_region(led, monkeypatch):
    use_weights(monkeypatch, arguments={"lacks_region": -3, "none": -9})
    tool = tool_with("Set a trip.", place={"type": "string", "description": "The city and state"})
    emulator = led('visit(place="Tulsa")', beliefs=ACTS, readings={"Tulsa,": ' OK"'})
    assert arguments(emulator.complete("Book Tulsa", tools=[tool])) == [{"place": "Tulsa"}]


@pytest.mark.parametrize(("purpose", "nights"), [("Get", 12), ("Set", 1)])
def test_one_number_is_not_put_into_two_of_an_actions_parameters(led, purpose, nights):
    tool = tool_with(purpose, room={"type": "integer"}, nights={"type": "integer"})
    reply = led("visit(room=12, nights=1)", beliefs=ACTS | {r": 12\n$": 3}).complete("Take 12", tools=[tool])
    assert arguments(reply) == [{"room": 12, "nights": nights}]


def test_an_action_whose_draft_has_no_end_keeps_its_parameters_and_is_not_made(led):
    tool = tool_with("Set hosts back.", host={"type": "string"})
    emulator = led('visit(host="' + " ".join(map(str, range(400))), "visit()", beliefs=ACTS)
    assert emulator.complete("Set castor back", tools=[tool]).tool_calls == ()
    assert emulator.backend.drafts == ["visit()"]


def takes(*keys, kind="integer"):
    return {"name": "hold", "parameters": {"properties": {key: {"type": kind} for key in keys}}}


@pytest.mark.parametrize(
    ("said", "keys", "gain", "sent"),
    [
        ("for 2 minutes", ["ttl_seconds"], 1, 120),
        ("for two weeks", ["days"], 1, 14),
        ("for half an hour", ["windowMinutes"], 1, 30),
        ("for 2 minutes", ["ttl_seconds"], -2, 120),
        ("within 2 km", ["radius_m"], 1, 2000),
        ("for 2 minutes", ["ttl_seconds"], -9, 2),
        ("for 2 minutes", ["radius_m"], 1, 2),
        ("for 2k", ["budget"], 1, 2000),
        ("for 2k", ["budget_in_thousands"], 1, 2),
        ("for 2 hours", ["price_min"], 1, 2),
        ("for 2 seconds and 5 minutes", ["seconds", "minutes"], 1, 2),
    ],
)
def test_a_measure_in_the_parameters_unit_is_a_candidate(led, monkeypatch, said, keys, gain, sent):
    use_weights(monkeypatch, arguments={"converted": 9})
    emulator = led(f"hold({keys[0]}=2)", beliefs={r": (?!2\n)\d+\n$": gain})
    assert arguments(emulator.complete(f"Keep it {said}", tools=[takes(*keys)]))[0][keys[0]] == sent


@pytest.mark.parametrize("name", ["plan.pdf", "pay_8Hk2", "web-2", "v1.2.tar.gz"])
def test_a_file_name_or_a_joined_name_is_a_candidate_whole(led, name):
    emulator = led('hold(what="it")', beliefs={rf'what: "{name}"\n$': 5})
    assert arguments(emulator.complete(f"Keep {name}.", tools=[takes("what", kind="string")])) == [{"what": name}]


@pytest.mark.parametrize(("value", "is_kept"), [("ann@example.com", False), ("I am sorry for that", True)])
def test_a_far_fetched_optional_value_is_not_worked_out_unless_it_is_a_sentence(led, value, is_kept):
    beliefs = {rf'extra: "{value}"\n$': -6, rf'User: Hello\.\nForm: hold\nextra: "{value}"\n$': -9}
    reply = led(f'hold(extra="{value}")', beliefs=beliefs).complete("Ann", tools=[takes("extra", kind="string")])
    assert arguments(reply) == [{"extra": value} if is_kept else {}]


@pytest.mark.parametrize(
    ("purpose", "default", "habits", "is_kept"),
    [
        ("Set a tip.", "USD", {"GBP": -4}, True),
        ("Set a tip.", "USD", {}, False),
        ("Set a tip.", "USD", {"GBP": -4, "EUR": -6}, False),
        ("Set a tip.", "GBP", {"GBP": -4}, False),
        ("Get a tip.", "USD", {"GBP": -4}, False),
    ],
)
def test_an_actions_choice_that_the_message_implies_does_not_give_way_to_another_default(
    led, purpose, default, habits, is_kept
):
    properties = {"amount": {"type": "number"}, "currency": {"enum": ["USD", "GBP", "EUR"], "default": default}}
    tool = {"name": "tip", "description": purpose, "parameters": {"properties": properties, "required": ["amount"]}}
    beliefs = {rf'User: Hello\.\n.*\ncurrency: "{choice}"\n$': gain for choice, gain in habits.items()}
    emulator = led('tip(amount=4, currency="GBP")', beliefs=ACTS | beliefs | {r"currency: not given\n$": 7})
    assert ("currency" in arguments(emulator.complete("Give him £4", tools=[tool]))[0]) == is_kept
