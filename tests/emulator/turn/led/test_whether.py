"""Whether a led model calls at all."""

import pytest

from rawcall import Aids, Tool

from .weak_model import ACTS, EAGER, RELUCTANT, arguments, pay, reset, use_weights

NO_OTHER_REASON = {f"{it}.bias": -4 for it in ("unrelated", "missing", "answered", "no_order", "no_lookup")}


@pytest.mark.parametrize(("mark", "made"), [(r"\?", []), (r"\.", [{"host": "atlas"}])])
def test_the_model_says_whether_a_spoken_message_lacks_a_question_mark(led, mark, made):
    beliefs = {**ACTS, rf"atlas reset {mark}\n$": 5, r"reset\?\nAnn wonders$": 20}
    assert arguments(led('reset(host="atlas")', beliefs=beliefs).complete("atlas reset", tools=[reset])) == made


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
    assert not reply.tool_calls
    assert not emulator.backend.jobs  # no call was even drafted


def test_the_tools_stay_in_the_prompt_of_an_answer_about_an_action(led):
    emulator = led(beliefs={r"(wonders|wondered)$": 9})
    assert (
        emulator.complete("Could one pay the amount in parts?" + " It is a lot." * 16, tools=[pay]).text == "In words."
    )
    assert "def pay(" in emulator.backend.jobs[-1].prompt  # or it would say that it cannot pay


def test_a_question_about_an_action_turns_to_a_lookup_and_never_to_the_action(led, calls):
    def get_payments():
        """Get past transfers."""

    beliefs = {r"(wonders|wondered)$": 3, r"Get past.*\nIt returns$": 5, r"Pay an.*\nIt makes$": 5}
    beliefs |= {r"pay\(amount=5\)\nUser: .*\n$": 20}  # so that it would pass as a second call
    emulator = led("get_payments()", "pay(amount=5)", beliefs=beliefs)
    reply = emulator.complete("Did I pay 5?", tools=[pay, get_payments])
    assert calls(reply) == [("get_payments",)]


@pytest.mark.parametrize(("name", "made"), [("get_payments", 1), ("get_hours", 0)])
def test_a_lookup_that_only_a_stray_word_ties_to_the_action_has_to_be_surer(led, monkeypatch, name, made):
    lookup = {"name": name, "description": "Get an amount of things."}
    use_weights(monkeypatch, first_call={"unrelated.bias": -0.5, "no_order.bias": -4, "no_order.odds": 2})
    beliefs = {r"(wonders|wondered)$": 3, r"Get an.*\nIt returns$": 5, r"Pay an.*\nIt makes$": 5}
    assert len(led(f"{name}()", beliefs=beliefs).complete("Did I pay 5?", tools=[pay, lookup]).tool_calls) == made


@pytest.mark.parametrize(
    ("said", "asks", "made"),
    [("Who has not paid?", 3, 1), ("Could you leave the payments alone?", -1, 0), ("Did you tally them?", 3, 0)],
)
def test_a_question_for_what_may_be_a_lookup_is_not_taken_for_a_prohibition(led, said, asks, made):
    def tally():
        """Go through the payments."""

    beliefs = {
        r"(payments|Tally).\nIt returns$": 2,
        r"(not want Bob to|told him not)$": 2.5,
        r"(wonders|wondered)$": asks,
    }
    assert len(led("tally()", beliefs=beliefs).complete(said, tools=[tally]).tool_calls) == made


@pytest.mark.parametrize("habit", [-9, 0, 9])
def test_a_models_habit_of_taking_every_tool_for_one_kind_changes_nothing(led, tools, habit):
    beliefs = ACTS | {r"(wonders|wondered)$": 9, r"It makes$": habit}
    lookup = led('get_weather(city="Oslo")', beliefs=beliefs).complete("Weather in Oslo?", tools=tools[:1])
    action = led("set_timer(minutes=5)", beliefs=beliefs).complete("Is the timer at 5 minutes?", tools=tools[1:])
    assert lookup.tool_calls and not action.tool_calls


@pytest.mark.parametrize(("beliefs", "text", "reason"), [(RELUCTANT, "In words.", "stop"), (EAGER, "", "length")])
def test_only_a_call_that_is_due_has_to_fit_max_tokens(led, tools, monkeypatch, beliefs, text, reason):
    use_weights(monkeypatch, first_call=NO_OTHER_REASON | {"unrelated.bias": -1, "unrelated.tool_explains": -4})
    emulator = led(f'get_weather(city="{"Llanfair " * 9}")', beliefs=beliefs)
    reply = emulator.complete("How is it in Llanfair?", tools=tools[:1], max_tokens=12)
    assert (reply.text, reply.tool_calls, reply.finish_reason) == (text, (), reason)
    assert reply.usage.completion_tokens <= 12


@pytest.mark.parametrize(
    ("reading", "read_only", "made"),
    [("makes", None, 0), ("makes", True, 1), ("returns", None, 1), ("returns", False, 0)],
)
def test_an_authors_word_on_whether_a_tool_acts_counts_for_more_than_the_models(led, reading, read_only, made):
    emulator = led("pay(amount=5)", beliefs={rf"Function: Pay.*\nIt {reading}$": 5, r"(wonders|wondered)$": 9})
    assert len(emulator.complete("Did we pay 5?", tools=[Tool(pay, read_only=read_only)]).tool_calls) == made


@pytest.mark.parametrize(("bias", "read_only", "made"), [(-1, True, 0), (-3, True, 1), (-3, False, 0)])
def test_only_a_lookup_that_is_beyond_doubt_is_not_read_backwards(led, tools, monkeypatch, bias, read_only, made):
    use_weights(monkeypatch, first_call=NO_OTHER_REASON | {"unrelated.bias": bias, "unrelated.tool_explains": -4})
    emulator = led('get_weather(city="Oslo")', beliefs=RELUCTANT)
    assert len(emulator.complete("How is Oslo?", tools=[Tool(tools[0], read_only=read_only)]).tool_calls) == made


@pytest.mark.parametrize(("product", "made"), [("Whisk", 1), ("1042", 0)])
def test_one_number_does_not_pass_for_two_required_values(led, monkeypatch, product, made):
    def order(customer: str, product: str):
        """Order a product."""

    use_weights(monkeypatch, first_call={"unrelated.bias": -9, "no_order.bias": -9, "missing.stands_out": -9})
    reply = led(f'order(customer="1042", product="{product}")').complete("One Whisk for 1042", tools=[order])
    assert len(reply.tool_calls) == made


def test_a_required_call_is_made_whatever_the_evidence(led, tools, calls):
    emulator = led(*['get_weather(city="Oslo")'] * 2, beliefs=RELUCTANT)
    reply = emulator.complete("Weather in Oslo", tools=tools, tool_choice="required")
    assert calls(reply) == [("get_weather", "Oslo")]


def test_without_whether_the_model_itself_opens_a_call_or_not(led, tools):
    assert led(beliefs=EAGER, aids=Aids(whether=False)).complete("Weather in Oslo", tools=tools).text == "In words."


@pytest.mark.parametrize(("forbidden", "made"), [("stop", 0), ("announce", 1)])
def test_what_counts_is_whether_the_tools_own_verb_is_forbidden(led, monkeypatch, forbidden, made):
    def halt(host: str):
        """This stops a host."""

    use_weights(monkeypatch, first_call={**NO_OTHER_REASON, "no_order.forbids_this": 2})
    beliefs = {r'host\." She told him to stop$': 5, rf"(not want Bob to|him not to) {forbidden}$": 5}
    assert len(led('halt(host="atlas")', beliefs=beliefs).complete("Atlas.", tools=[halt]).tool_calls) == made


@pytest.mark.parametrize(("retold", "made"), [(0, 0), (-3, 1)])
def test_only_a_message_in_doubt_is_also_read_backwards(led, monkeypatch, retold, made):
    use_weights(monkeypatch, first_call={**NO_OTHER_REASON, "no_order.explains": 2})
    beliefs = {r"reports on it\.\nAnn: .*\n$": 5, r"(wants Bob to|told him to)( pay)?$": -retold}
    assert len(led("pay(amount=5)", beliefs=beliefs).complete("Kim pays 5.", tools=[pay]).tool_calls) == made


def test_quoted_words_forbid_nothing_unless_they_speak_of_a_tool(led):
    beliefs = {r"never.*\n?.*(does not want Bob to|told him not)$": 9}
    assert not led("pay(amount=5)", beliefs=beliefs).complete("Pay 5 never again.", tools=[pay]).tool_calls
    assert led("pay(amount=5)", beliefs=beliefs).complete('Pay 5 for "never again".', tools=[pay]).tool_calls
    assert not led("pay(amount=5)", beliefs=beliefs).complete('Kim says "never pay 5".', tools=[pay]).tool_calls


@pytest.mark.parametrize(
    ("said", "odds", "text"),
    [
        ("The amount of 5 is due.", 2, "I have not done anything yet. Shall I go ahead with this: {}?"),
        ("Der Betrag von 5 ist heute fällig.", 2, "Ich habe noch nichts getan. Soll ich Folgendes ausführen: {}?"),
        ("The amount of 5 is due.", 4, "Good to know."),
    ],
)
def test_an_action_that_may_well_be_wanted_is_put_to_the_user_with_its_values(led, said, odds, text):
    reply = led("pay(amount=5)", beliefs={r"(reports|mentioned)$": odds}).complete(said, tools=[pay])
    assert (reply.tool_calls, reply.text) == ((), text.format("Pay an amount (amount: 5)"))


@pytest.mark.parametrize(("kind", "made"), [("Another call", 1), ("Small talk or general knowledge", 0)])
def test_talk_after_a_lookup_does_not_lead_to_another(led, monkeypatch, tools, weather_round, kind, made):
    use_weights(monkeypatch, first_call={**NO_OTHER_REASON, "unrelated.bias": 0, "unrelated.talk": 2})
    messages = weather_round(("Paris", "sunny"), request="Weather in Paris?")
    messages += [{"role": "assistant", "content": "Sunny."}, {"role": "user", "content": "Madrid!"}]
    emulator = led('get_weather(city="Madrid")', beliefs=ACTS | {rf"{kind}: Madrid!\n$": 6})
    assert len(emulator.complete(messages, tools=tools[:1]).tool_calls) == made


@pytest.mark.parametrize(
    ("first", "second", "is_guarded"),
    [(1, "POST|write", True), (1, "GET|read", False), (5, "POST|write", False), (-1, "GET|read", True)],
)
def test_only_a_borderline_tool_gets_a_second_opinion_on_its_kind(led, first, second, is_guarded):
    beliefs = {r"Function: Pay.*\nIt returns$": first, rf"Function: pay - .*\n\w+: ({second})$": 9}
    emulator = led("pay(amount=5)", beliefs={**beliefs, "Ann reports$": 20, r": 5\n$": 3})
    assert (not emulator.complete("Kim did pay 5.", tools=[pay]).tool_calls) is is_guarded
