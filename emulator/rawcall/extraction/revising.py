"""Revises a weak model's JSON answer field by field. The draft proposes, and the model's likelihoods choose."""

import json
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, cast

from rawcall.backends.protocol import Backend, ScoringBackend
from rawcall.errors import ContextOverflowError
from rawcall.extraction.candidates import candidates
from rawcall.extraction.fields import FormField, fields_of, object_of
from rawcall.extraction.form import Form
from rawcall.models.meanings import likeness
from rawcall.reply import Decision, Event, Reply, TextDelta
from rawcall.stream import Work
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import escaped
from rawcall_parsers.schemas import Schema
from rawcall_templates.messages import TextPart

_LONGEST_TEXT = 4000  # characters; a field's value may stand anywhere, so a longer text cannot be cut to size
_MOST_FIELDS = 24
_COMPOSED = 6  # words, above which a value is the model's own wording and no span to be looked up
# In log-probability: the least support of a value that the text gives, and such a value's head start over absence.
_SUPPORTED = 3.0
_DRAFTED = 2.5  # the further head start of the draft
_MEANING = 10.0  # what a cosine of 1 is worth in log-probability


def revised(turn: Work, backend: Backend, plan: Plan) -> Work:
    """The turn itself, unless it is a led model's greedy answer to a schema."""
    request, settings = plan.request, plan.settings
    schema = request.answer
    if schema is None or not (settings.led and settings.aids.arguments) or request.temperature:
        return turn

    def work(emit: Callable[[Event], None], cancel: threading.Event) -> Reply:
        # JSON is sent in one piece at the end of a turn, so to hold it back delays nothing else.
        reply = turn(lambda event: None if isinstance(event, TextDelta) else emit(event), cancel)
        if reply.outcome.cause in ("answer", "repeat"):
            with suppress(ContextOverflowError):
                reply = _revise(reply, schema, cast(ScoringBackend, backend), plan, cancel)
        if reply.text:
            emit(TextDelta(reply.text))
        return reply

    return work


def _revise(reply: Reply, schema: Schema, backend: ScoringBackend, plan: Plan, cancel: threading.Event) -> Reply:
    draft = answer = json.loads(reply.text)
    member = object_of(draft, schema.tidied) if isinstance(draft, dict) else {}
    fields = list(fields_of(member, schema.tidied))
    said = [" ".join(message.text.split()) for message in plan.request.messages if message.text]
    if not fields:
        return reply
    if len(fields) > _MOST_FIELDS or sum(map(len, said)) > _LONGEST_TEXT:
        reply.trace.notes.append("The conversation or the schema is too long for the answer's fields to be revised.")
        return reply

    subject = " ".join(str(member.get("description", "")).split())[:200]
    form = Form(backend, plan.settings.layout.bos, partial(escaped, plan), cancel, subject, " ".join(said))
    # Those with choices have a prompt of their own, so taking them last spares the model some reading.
    for field in sorted(fields, key=lambda field: bool(field.choices)):
        drafted = answer.get(field.key)
        ranked = _rank_choices(form, field, drafted) if field.choices else _rank_values(form, field, drafted)
        value = next((it for it in ranked if not schema.errors(field.put(it, answer))), drafted)
        answer = field.put(value, answer)
        if not field.choices:
            form.fill(field, value)
        if value != drafted:
            reason = f"for {field.key}, the model finds {value!r} likelier than its draft, {drafted!r}"
            reply.trace.decisions.append(Decision("amend", reason))
    if answer == draft:
        return reply
    text = json.dumps(answer, ensure_ascii=False)
    parts = reply.message.content
    content = text if isinstance(parts, str) else (*parts[:-1], TextPart(text))
    return replace(reply, message=replace(reply.message, content=content))


def _rank_choices(form: Form, field: FormField, drafted: Any) -> Sequence[Any]:
    """By support and nearness in meaning. The bare likelihood goes to the commonest word, whatever the text says."""
    if len(field.choices) == 1:
        return [drafted]
    nearness = likeness(form.text, {str(it): f"{field.label}: {it}".replace("_", " ") for it in field.choices})
    merits = {it.value: it.support + _MEANING * nearness.get(str(it.value), 0.0) for it in form.choices(field)}
    ranked = sorted(merits, key=lambda choice: (-merits[choice], choice != drafted))
    if field.may_be_absent:
        best, absent = form.values(field, [ranked[0], None])
        if best.likelihood + best.support < absent.likelihood:
            return [None, *ranked]
    return ranked


def _least_support(form: Form, field: FormField, value: Any) -> float:
    """Any text about an order makes an invented order number likelier than a blank does."""
    is_copied = field.is_number or field.format or str(value).casefold() in form.text.casefold()
    return _SUPPORTED if is_copied else 2 * _SUPPORTED


def _rank_values(form: Form, field: FormField, drafted: Any) -> Sequence[Any]:
    is_composed = isinstance(drafted, str) and len(drafted.split()) > _COMPOSED
    if is_composed and (not field.may_be_absent or form.values(field, [drafted])[0].support >= _SUPPORTED):
        return [drafted]
    values = candidates(field, drafted, form.read(field), form.text)
    if not values or (values == [drafted] and not field.may_be_absent):
        return [drafted]
    merits: dict[Any, float] = {}
    for it in form.values(field, [*values, *[None] * field.may_be_absent]):
        if it.value is None:
            merits[None] = it.likelihood - _SUPPORTED
        elif it.support >= _least_support(form, field, it.value) or (it.value == drafted and not field.may_be_absent):
            merits[it.value] = it.likelihood
    if drafted is not None and drafted in merits:
        # The draft is a second opinion. Only for copied words is the form clearly the better reader.
        rivals = [it for it in merits if it is None or (it != drafted and (field.is_number or field.format))]
        merits |= {it: merits[it] - _DRAFTED for it in rivals}
    return sorted(merits, key=lambda value: -merits[value])
