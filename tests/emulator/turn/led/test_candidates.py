"""Which other values are proposed for a led model's draft."""

import json
from typing import Literal

import pytest

from rawcall.aids.literals import stands_in

from .weak_model import ACTS, arguments, looked_up, pay, push, takes, tool_with, use_weights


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


def test_a_word_of_the_tools_name_never_takes_a_values_place(led):
    emulator = led('push(branch="main")', readings={"branch": '"Push"'}, beliefs={r'branch: "Push"\n$': 9})
    assert arguments(emulator.complete("Push it", tools=[push])) == [{"branch": "main"}]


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


@pytest.mark.parametrize(("belief", "sent"), [(0, "Tulsa"), (0.9, "Tulsa, OK")])
def test_an_action_gets_a_region_only_where_the_model_is_sure_of_it(led, monkeypatch, belief, sent):
    use_weights(monkeypatch, arguments={"lacks_region": -3, "none": -9})
    tool = tool_with("Set a trip.", place={"type": "string", "description": "The city and state"})
    emulator = led('visit(place="Tulsa")', beliefs=ACTS | {"Tulsa, OK$": belief}, readings={"Tulsa,": ' OK"'})
    assert arguments(emulator.complete("Book Tulsa", tools=[tool])) == [{"place": sent}]


@pytest.mark.parametrize(
    ("description", "drafted", "sent"),
    [
        ("In the format 'City, State'", "Reno, NV", "Tulsa"),
        ("In a short format, such as 'Reno'", "Reno", "Tulsa"),
        ("In a short format, such as 'Reno'", "TUL", "TUL"),
    ],
)
def test_where_a_format_is_asked_for_the_users_words_may_replace_its_example(led, description, drafted, sent):
    tool = tool_with("Get sights.", place={"type": "string", "description": description})
    emulator = led(f'visit(place="{drafted}")', beliefs=ACTS | {r'"Tulsa"\n$': 5, r'"TUL"\n$': 2})
    assert arguments(emulator.complete("What is there in Tulsa?", tools=[tool])) == [{"place": sent}]


@pytest.mark.parametrize(
    ("said", "sent"), [("with parking", {"parking": "yes"}), ("without parking", {"parking": "no"})]
)
def test_a_yes_or_no_among_choices_is_weighed_as_a_flag(led, monkeypatch, said, sent):
    use_weights(monkeypatch, arguments={"flag_agrees": 9})
    tool = tool_with("Get sights.", parking={"enum": ["any", "yes", "no"]})
    emulator = led('visit(parking="any")', beliefs=ACTS | {r'"(yes|no)"\n$': 1})
    assert arguments(emulator.complete(f"Sights {said}", tools=[tool])) == [sent]


def test_every_value_of_a_long_draft_is_checked(led):
    keys = [f"{letter}_count" for letter in "abcdefghijklmnop"]
    draft = f"hold({', '.join(f'{key}=7' for key in keys)})"
    reply = led(draft, beliefs={r"not given\n$": 3}).complete("Hold", tools=[takes(*keys)], max_tokens=12)
    assert (arguments(reply), reply.finish_reason) == ([{}], "tool_calls")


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


def test_an_example_in_the_description_is_a_candidate_if_the_user_has_said_it(led):
    tool = tool_with("Get a beer.", style={"type": "string", "description": "Such as 'IPA', 'stout' or 'lager'."})
    emulator = led('visit(style="IPA")', beliefs={r': "lager"\n$': 3, r': "stout"\n$': 6})
    assert arguments(emulator.complete("any pale lager will do", tools=[tool])) == [{"style": "lager"}]


def set_alarm(sound: str):
    """Set the alarm's sound."""


@pytest.mark.parametrize(
    ("said", "gain", "sound"),
    [("I want birds", 3, "birds"), ("I want birds", 0, "bell"), ("Not birds", 3, "bell"), ("Non birds", 3, "bell")],
)
def test_a_required_value_that_nobody_said_gives_way_to_words_that_explain_the_request(
    led, monkeypatch, said, gain, sound
):
    use_weights(monkeypatch, arguments={"said": 3})
    beliefs = ACTS | {r'sound: "birds"\n$': -1, r'sound="birds"\)\nUser: .*\n$': gain}
    emulator = led('set_alarm(sound="bell")', readings={"sound": '"birds"'}, beliefs=beliefs)
    assert arguments(emulator.complete(said, tools=[set_alarm], tool_choice="required")) == [{"sound": sound}]


@pytest.mark.parametrize(("first", "is_doubted"), [("ugh", True), ("E204", False)])
def test_the_first_word_of_a_message_is_a_doubtful_value_unless_it_is_an_identifier(led, first, is_doubted):
    reply = led(f'run(command="{first}")', beliefs=ACTS, readings={"command": '"ls"'}).complete(
        f"{first} then ls", tools=[run], tool_choice="required"
    )
    line = next(it for it in reply.trace.weighings if it.question == "arguments")
    assert line.features[0]["opens_request"] is is_doubted


def test_a_list_whose_items_were_said_is_not_asked_for(led, monkeypatch):
    def find(extras: list[Literal["Step-free access", "Cafe inside"]]):
        """Get places."""

    use_weights(monkeypatch, first_call={"unrelated.bias": -9, "missing.bias": 3, "missing.said": -9})
    reply = led('find(extras=["Cafe inside"])', beliefs=ACTS).complete("Somewhere with a cafe", tools=[find])
    assert arguments(reply) == [{"extras": ["Cafe inside"]}]


@pytest.mark.parametrize(("said", "is_called"), [("And on March 9th?", True), ("Is that all?", False)])
def test_a_date_in_words_is_a_new_value_that_no_earlier_result_answers(led, monkeypatch, said, is_called):
    def get_events(date: str):
        """Get the events of a day. The date is YYYY-MM-DD."""

    quiet = {f"{it}.bias": -9 for it in ("unrelated", "missing", "no_lookup")}
    use_weights(monkeypatch, first_call=quiet | {"answered.bias": 3, "answered.fresh_value": -9})
    messages = [
        {"role": "system", "content": "Today is 2031-03-01."},
        *looked_up("What is on March 10th?", "get_events", {"date": "2031-03-10"}, "a concert"),
        {"role": "assistant", "content": "A concert."},
        {"role": "user", "content": said},
    ]
    reply = led('get_events(date="2031-03-09")', beliefs=ACTS).complete(messages, tools=[get_events])
    assert bool(reply.tool_calls) is is_called


def test_an_actions_amount_does_not_give_way_to_a_number_merely_because_the_request_has_it(led, monkeypatch):
    use_weights(monkeypatch, arguments={"said": 3})
    emulator = led("pay(amount=77)", beliefs={r"amount: 231\n$": -1, r"amount=231\)\nUser: .*\n$": 3})
    reply = emulator.complete("It came to 231, pay my share of three", tools=[pay], tool_choice="required")
    assert arguments(reply) == [{"amount": 77}]


@pytest.mark.parametrize(("text", "value", "is_said"), [("the front", "on", False), ("Saturday", "sat", True)])
def test_a_few_letters_count_as_said_only_at_the_start_of_a_word(text, value, is_said):
    assert stands_in(text, value) is is_said


@pytest.mark.parametrize(("agrees", "branch"), [(9, "Vesta"), (-9, "Juno")])
def test_a_value_that_was_read_back_and_agreed_to_need_only_be_likelier_than_the_draft(led, agrees, branch):
    said = ["Push Juno, or Vesta", "So I am to push Vesta. Please confirm.", "Fine"]
    messages = [{"role": role, "content": it} for role, it in zip(["user", "assistant", "user"], said, strict=True)]
    beliefs = {r'branch: "Vesta"\n$': 0.1, r"(confirms|agreed)$": agrees}
    reply = led('push(branch="Juno")', beliefs=beliefs).complete(messages, tools=[push], tool_choice="required")
    assert arguments(reply) == [{"branch": branch}]


@pytest.mark.parametrize(
    ("said", "drafted", "own", "sent"),
    [
        ("Run 1190 and 6642", "11906642", "1190", "1190"),
        ("Take nightly-sync live", "nightly-sync-live", "nightly-sync", "nightly-sync"),
        ("Run build.sh", "/home/user/build.sh", "build.sh", "build.sh"),
        ("Run 555 0199", "5550199", "555", "5550199"),
        ("Run build.sh from the scripts folder", "scripts/build.sh", "build.sh", "scripts/build.sh"),
        ("Run build.sh", "./build.sh", "build.sh", "./build.sh"),
        ("Run example.com", "https://example.com", "example.com", "https://example.com"),
    ],
)
def test_a_value_that_the_draft_has_run_on_into_other_text_is_a_candidate(led, said, drafted, own, sent):
    emulator = led(f'run(command="{drafted}")', beliefs={f'command: "{own}"\n$': 3})
    assert arguments(emulator.complete(said, tools=[run], tool_choice="required"))[0] == {"command": sent}


def test_it_stays_run_together_where_the_model_prefers_that(led):
    emulator = led('run(command="11906642")', beliefs={'command: "11906642"\n$': 3})
    assert arguments(emulator.complete("Run 1190 and 6642", tools=[run]))[0] == {"command": "11906642"}
