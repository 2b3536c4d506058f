"""The signs that a message dictates a text, which is to be sent or saved and not obeyed. They are mostly English."""

import re
from dataclasses import dataclass, replace

from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.stances import has_a_denial, opens_with_a_verb_of, past_lead_in
from rawcall.aids.thread import has_a_question
from rawcall.aids.words import stems_of, words_of
from rawcall_parsers.toolset import ToolSpec

_LONGEST_REQUEST, _LONGEST_HEAD = 400, 12  # characters, and words
_TEXTS = "body message text content comment note reminder task todo entry description summary title".split()  # noqa: SIM905
_DESCRIBES_A_TEXT = re.compile(
    r"(?i)(?:the |an? )?(?:(?!who|of)\w+ )?(?:body|message|text|content|comment|note|words|wording|question|remark)"
    r"(?:$|[,.]| (?:of|to|for|that|itself)\b)"
    r"|what (?:\w+ ){1,4}(?:says?|tell|write|ask|remind|remember|note|post|announce)\b"
)
_STATEMENTS = "subject reason explanation details feedback review problem issue complaint question notes".split()  # noqa: SIM905
_ASKS_FOR_A_STATEMENT = re.compile(r"(?i)(?:why|describe|explain|what (?:is wrong|happened)|(?:the )?reason)\b")
_PASSES_ON = frozenset(
    """
    tell ask let message text sms dm email mail ping write reply post notify inform remind note jot comment thank
    say warn msg txt announce
    sag sage frag frage schreib schreibe antworte erinnere notiere dis demande écris préviens rappelle
    dile pregunta pregúntale escribe avisa recuérdame apunta
    """.split()  # noqa: SIM905
)
_FILES_AWAY = frozenset("add put make leave create open save new send drop log set raise file take give".split())  # noqa: SIM905
_ADDRESSEES = frozenset(("him", "her", "them", "everyone"))
_ASKS = "whether|if|why|when|where|what|which|who|how|ob|si"
_TEXT_BEGINS = re.compile(
    rf"""(?i):\s|\s(?=["“„«])|,?\s(?:that says|that|saying|dass|que|(?P<asks>{_ASKS})"""
    r"|(?P<to>(?P<denial>not |never )?to(?= (?!my |the |our )(?-i:[a-z]))))\s|(?P<comma>,\s)"
)
_REWORDS = re.compile(
    r"(?is)(?:(?:no|nope|actually|rather|just|please)\b\W+){0,3}(?:(?:make it|it should|have it) )?"
    r"(?:say|write|tell (?:him|her|them))\b[:,]? (?:that |instead:? )?(.+?)(?:,? instead\.?)?"
)
_SETTING = re.compile(r"(?i)(?:(?:on|in|at|for) [^,:\n]{1,30}, |at \d[\w:]* )?")  # as "On ticket 4, " is
_NEXT_CLAUSE = re.compile(r"[.!;] |,? (?:and|then) |\n")
_TO_THE_USER = re.compile(r"(?i)\b(?:me|us|mir|uns|moi)\b")
_TELLS_OF_IT = re.compile(r"(?i)\b(?:I|he|she|they|we|someone|already|did|has|have|told|wrote|sent|\w{3,}ed)\b")
_PASSES_AN_ORDER_ON = re.compile(r"(?i)\b(?:tell|ask|remind\w*|note|task|text)\b")
_PASSES_A_QUESTION_ON = re.compile(r"(?i)\b(?:ask|frag|demand|preg[uú]nt|to (?:see|check|find out)\b)")


@dataclass(frozen=True)
class Dictation:
    head: str  # what stands before the text, as "tell Ben" does
    text: str
    is_marked: bool = False  # by a colon, or a word such as "that"
    is_word_for_word: bool = False  # and not a mere brief, as "to apologise" is
    is_a_question: bool = False

    @property
    def passes_on(self) -> bool:
        """Whether it opens with a verb of saying or noting."""
        return not _PASSES_ON.isdisjoint(past_lead_in(self.head)[:1])

    def signs(self, tool: ToolSpec) -> dict[str, float]:
        opener, about = past_lead_in(self.head)[:1], stems_of(f"{tool.name} {tool.description}")
        is_a_reminder = "remind" in stems_of(self.head) and not self.is_a_question
        return {
            "passes_on": self.passes_on,
            "files_away": not _FILES_AWAY.isdisjoint(opener),
            "opens_with_its_word": bool(stems_of(" ".join(opener)) & about),
            "is_marked": self.is_marked,
            "to_the_user": bool(_TO_THE_USER.search(self.head)) and not is_a_reminder,
            "to_a_thing": past_lead_in(self.head)[1:2] == ["the"],
            "tells_of_it": bool(_TELLS_OF_IT.search(self.head)) and not self.passes_on,
            "length": min(len(stems_of(self.text) - about), 3) / 2,
        }

    def may_be_for(self, tool: ToolSpec) -> bool:
        """A head that forbids or reports is left to be judged like any other message."""
        opener, about = past_lead_in(self.head)[:1], stems_of(f"{tool.name} {tool.description}")
        is_named = stems_of(self.head if _FILES_AWAY & {*opener} else " ".join(opener)) & about
        return bool(self.passes_on or is_named) and not has_a_denial(self.head) and slot_for_a_text(tool) is not None

    def goes_on_to(self, tool: ToolSpec) -> bool:
        """Whether a later clause may be an order of its own, as in "Tell Jo that I'm off, and lock the door"."""
        return any(
            opens_with_a_verb_of(tool, it) for it in _NEXT_CLAUSE.split(" " * (not self.is_marked) + self.text)[1:]
        )

    def is_kept_by(self, text: str, beside: str) -> bool:
        """Whether a text says all this, but for what stands `beside` it. "Approved" does not keep "approve"."""
        if has_a_denial(text) != has_a_denial(self.text) or (self.is_a_question and not has_a_question(text)):
            return False
        if self.is_a_question:
            return stems_of(self.text) <= stems_of(f"{text} {beside}")
        return {it for it in words_of(self.text) if stems_of(it)} <= {*words_of(f"{text} {beside}")}


def dictation_in(request: str) -> Dictation | None:
    """Where nothing marks the text, it is taken to begin after the first words."""
    if len(request) > _LONGEST_REQUEST or "\n" in request.partition(":")[0].strip():
        return None
    request = _SETTING.sub("", request.strip(), count=1)
    found = _TEXT_BEGINS.search(request)
    if found and past_lead_in(head := request[: found.start()]) and len(head.split()) <= _LONGEST_HEAD:
        text = request[
            found.start("asks") if found["asks"] else found.start("to") if found["denial"] else found.end() :
        ]
        is_exact = not found["comma"] and bool(not found["to"] or _PASSES_AN_ORDER_ON.search(head))
        dictation = Dictation(head, _unquoted(text), not found["comma"], is_exact, bool(found["asks"]))
        is_a_condition = found["asks"] and not _PASSES_A_QUESTION_ON.search(head)  # as in "Post it if it is ready"
        return None if is_a_condition or _NEXT_CLAUSE.search(head) else dictation
    words = request.split()
    cut = next((at + 2 for at, it in enumerate(words) if past_lead_in(it)), len(words))
    return Dictation(" ".join(words[:cut]), " ".join(words[cut:])) if words[cut + 1 :] else None


def dictation_in_answer(reply: str) -> Dictation:
    """All of a reply to our question for a text, but for an opening such as "tell her" or "write that"."""
    found = dictation_in(reply)
    if found and found.passes_on:
        to_whom = {*past_lead_in(found.head)[1:]}
        if to_whom <= _ADDRESSEES and (to_whom or found.is_marked):
            return replace(found, is_marked=True, is_word_for_word=True)
    whole = re.fullmatch(r"""["“„«]([^"“”»]+)["“”»]""", reply.strip())
    return Dictation("", whole[1] if whole else reply.strip(), is_marked=True, is_word_for_word=True)


def rewording_in(reply: str) -> Dictation | None:
    """The new text in a reply such as "No, say I'm very late"."""
    found = _REWORDS.fullmatch(reply.strip()) if len(reply) <= _LONGEST_REQUEST else None
    return Dictation("", _unquoted(found[1]), is_marked=True, is_word_for_word=True) if found else None


def slot_for_a_text(tool: ToolSpec) -> Slot | None:
    free = [it for it in slots_of(tool) if it.kind == "text" and it.is_required and not it.has_format]
    named = {words_of(it.key)[-1]: it for it in free if words_of(it.key)}
    is_one_of_a_pair = len(named) < len(free)  # as `blocked_task` and `blocking_task` are
    described = [it for it in free if not it.is_an_id and _DESCRIBES_A_TEXT.match(it.description)]
    return None if is_one_of_a_pair else next(iter([named[it] for it in _TEXTS if it in named] + described), None)


def takes_own_words(slot: Slot) -> bool:
    """Whether it may take a whole sentence, as a message or a reason does."""
    is_named_so = not {*_TEXTS, *_STATEMENTS}.isdisjoint(words_of(slot.key)[-1:])
    is_described_so = _DESCRIBES_A_TEXT.match(slot.description) or _ASKS_FOR_A_STATEMENT.match(slot.description)
    return slot.kind == "text" and not (slot.has_format or slot.is_an_id) and bool(is_named_so or is_described_so)


def _unquoted(text: str) -> str:
    quoted = re.match(r"""["“„«]([^"“”»]+)["“”»]|'(.+)'\W*$""", text)
    return quoted[1] or quoted[2] if quoted else text
