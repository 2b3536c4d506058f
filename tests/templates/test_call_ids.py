from hypothesis import given
from hypothesis import strategies as st

from rawcall_templates.history import read_messages


def calling(*calls):
    return {"role": "assistant", "tool_calls": [{"id": id, "function": {"name": name}} for id, name in calls]}


def result(call_id=None, name=None):
    return {"role": "tool", "content": "done", "tool_call_id": call_id, "name": name}


def answered(*raw):
    return [message.name for message in read_messages(raw) if message.role == "tool"]


def ids(messages):
    return [call.id for message in messages for call in message.tool_calls]


def test_results_without_an_id_answer_the_open_calls_in_order():
    assert answered(calling((None, "f"), (None, "g")), result(), result()) == ["f", "g"]


def test_a_result_with_an_id_chooses_before_one_without():
    assert answered(calling(("a", "f"), ("b", "g")), result(), result("a")) == ["g", "f"]


def test_a_result_with_only_a_name_answers_the_call_of_that_name():
    assert answered(calling(("a", "f"), ("b", "g")), result(name="g"), result()) == ["g", "f"]


def test_calls_that_share_an_id_are_answered_in_order():
    assert answered(calling(("a", "f"), ("a", "g")), result("a"), result("a")) == ["f", "g"]


def test_an_id_that_is_used_again_means_the_latest_call():
    again = {"role": "user", "content": "Try another way"}
    assert answered(calling(("a", "f")), again, calling(("a", "g")), result("a")) == ["g"]


def test_a_result_whose_call_lost_its_id_still_finds_it():
    assert answered(calling((None, "f")), result("call_0")) == ["f"]


def test_a_result_that_answers_no_call_is_kept():
    orphan = read_messages([calling(("a", "f")), result("z")])[1]
    assert (orphan.text, orphan.tool_call_id, orphan.name) == ("done", "z", None)


IDS = st.sampled_from([None, "", "a", "b", 7])
NAMES = st.sampled_from(["f", "g"])
CONVERSATIONS = st.lists(
    st.just({"role": "user", "content": "Hi"})
    | st.lists(st.tuples(IDS, NAMES), max_size=3).map(lambda calls: calling(*calls))
    | st.builds(result, IDS, st.none() | NAMES),
    min_size=2,
    max_size=8,
)


@given(CONVERSATIONS)
def test_ids_are_unique_and_do_not_change_as_the_conversation_grows(raw):
    now, before = ids(read_messages(raw)), ids(read_messages(raw[:-1]))
    assert all(now) and len(set(now)) == len(now)
    assert now[: len(before)] == before


@given(CONVERSATIONS)
def test_reading_twice_changes_nothing(raw):
    messages = read_messages(raw)
    assert read_messages(messages) == messages
    assert read_messages([message.to_openai() for message in messages]) == messages
