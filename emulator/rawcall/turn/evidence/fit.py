"""The features by which an action is found to be what a message orders, and not only the nearest one on offer.

Told to reschedule a booking, a weak model that can only cancel one cancels it.
"""

import math
import re
from statistics import fmean

from rawcall.aids.stances import past_lead_in
from rawcall.aids.thread import purpose_of
from rawcall.aids.weights import Features, bounded, named
from rawcall.aids.words import clipped, first_words, stems_of, words_of
from rawcall.turn.likelihoods import BRIEF, Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.phrasing import constant, phrase

_LONGEST_NAME, _LONGEST_MEANING = 60, 6  # characters, and tokens
_BEFORE_AN_ID = re.compile(r"(?<=\s)([^\W\d]{1,32}) (?:number |no\.? |#)?[^\s\d]{0,16}\d")


def for_a_fit(plan: Plan, model: Likelihoods, action: ToolSpec) -> Features:
    """Empty where the message has the tool's whole name, is like one of its examples, or is for several tools."""
    if plan.mentions.share_of(action.name) == 1 or plan.examples.nearness(action.name) or plan.retrieval.parts:
        return {}
    message = model.said(BRIEF)[1]
    signs = _of_its_words(plan, action, clipped(plan.exchanges[-1].request, 2 * BRIEF))
    features = {**signs, **_in_plain_words(plan, model, action, message), **_side_by_side(plan, model, action, message)}
    # With the verb said, only the thing can be another, and other evidence tells that.
    return {**features, **(named("verb_said", features) if signs["has_verb"] else {})}


def _of_its_words(plan: Plan, action: ToolSpec, request: str) -> Features:
    said, verbs = stems_of(request), first_words(action.name, action.description)
    about = stems_of(f"{action.name} {action.description} {action.parameters}")
    about |= stems_of(" ".join(plan.mentions.lists.named))
    label = _BEFORE_AN_ID.search(request)
    return {
        "bias": 1.0,
        "has_verb": bool(verbs & {*words_of(request)} or stems_of(" ".join(verbs)) & said),
        "has_object": bool(stems_of(" ".join(words_of(action.name)[1:])) & said),
        "has_no_word": not said & about,
        "words_left": math.log1p(len(said - about)),
        "opens_otherwise": bool(stems_of(" ".join(past_lead_in(request)[:1])) - about),
        "labels_otherwise": bool(label and stems_of(label[1]) - about),
        "parameters": min(len(action.parameters["properties"]), 3) / 2,
        "name_said": plan.mentions.share_of(action.name),
        "values_beyond": min(max(plan.mentions.count_of_values - len(action.parameters["properties"]), 0), 2),
        "names_a_listed_thing": bool(plan.mentions.lists.named),
        "meaning": plan.retrieval.features.get(action.name, {}).get("meaning", 0.0),
        "replying": len(plan.exchanges) > 1,
    }


def _in_plain_words(plan: Plan, model: Likelihoods, action: ToolSpec, message: str) -> Features:
    """How the tool's verb and object do as the meaning of the message, and what the model says by itself."""
    words = one_line(plan, " ".join(words_of(action.name[:_LONGEST_NAME]))).split() or ["do"]
    texts, bos = [f" {words[0]}", f" {' '.join(words)}"], plan.settings.layout.bos
    asked, blank = (bos + phrase("plain_words", message=it) for it in (message, constant("plain_words", "any_message")))
    (verb, name), (verb_by_habit, name_by_habit) = model.scores(asked, texts), model.scores(blank, texts)
    own = model.line_after(asked, _LONGEST_MEANING)
    own_words, about = words_of(own), stems_of(f"{action.name} {action.description}")
    return {
        "verb": bounded(verb, -12, 0) / 3,
        "verb_gain": bounded(verb - verb_by_habit, -12, 12) / 3,
        "object": bounded(name - verb, -12, 0) / 3,
        "object_gain": bounded(name - verb - name_by_habit + verb_by_habit, -12, 12) / 3,
        "behind_its_own": bounded(name - model.scores(asked, [own])[0], -12, 0) / 3 if own_words else 0.0,
        "own_verb": bool(stems_of(" ".join(own_words[:1])) & about),
        "own_object": bool(stems_of(" ".join(own_words[1:])) & about),
    }


def _side_by_side(plan: Plan, model: Likelihoods, action: ToolSpec, message: str) -> Features:
    """Whether the message and the tool's purpose ask for the same thing, forwards and backwards."""
    purpose, bos = one_line(plan, purpose_of(action)), plan.settings.layout.bos

    def odds_of_the_same(purpose: str, message: str) -> float:
        same, other = model.scores(bos + phrase("fit", message=message, purpose=purpose), constant("fit", "answers"))
        return same - other

    same = odds_of_the_same(purpose, message) - fmean(odds_of_the_same(*it) for it in constant("fit", "known"))
    reworded, another = model.scores_after(
        bos + phrase("fit", purpose=purpose), constant("fit", "prefixes"), f" {message}\n"
    )
    return {"same": bounded(same, -4, 4), "reworded": bounded(reworded - another, -8, 8) / 2}
