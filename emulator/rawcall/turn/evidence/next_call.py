"""The features by which a call is found due that follows other calls for the same request."""

from collections.abc import Sequence

from rawcall.aids.literals import repeats
from rawcall.aids.weights import Features, bounded, named
from rawcall.aids.words import stems_of
from rawcall.turn.intents import Intents
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.picking import Pick
from rawcall.turn.plan import Plan
from rawcall.turn.steps import Draft
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike


class NextCallEvidence:
    def __init__(self, plan: Plan, model: Likelihoods, intents: Intents) -> None:
        self._plan, self._model, self._intents, self._mentions = plan, model, intents, plan.mentions

    def features(
        self,
        call: Call,
        draft: Draft,
        done: Sequence[CallLike],
        drafted: Sequence[Call],
        part: Plan | None,
        pick: Pick | None,
    ) -> Features:
        """`done` are the calls that serve the request so far, and `drafted` those in this reply or for this `part`."""
        model = self._model
        (before,), (now,) = (
            model.of_request_given_calls(done[-1:], done[:-1]),
            model.of_request_given_calls([call], done),
        )
        new_tool = float(all(other.name != call.name for other in done))
        tool = self._plan.request.allowed[call.name]
        starts_to_act = new_tool and model.of_acting(tool) > 0
        is_alike = any(it.name == call.name and it.arguments.keys() == call.arguments.keys() for it in done)
        used = [value for other in done for value in other.arguments.values()]
        new_values = [value for value in call.arguments.values() if value not in used and not isinstance(value, bool)]
        # One tool's result may feed another. A weak model also feeds a tool its own, by mistake.
        results = [past.result for past in self._plan.exchanges[-1].past_calls if past.call.name != call.name]
        news = [self._mentions.is_asked_for(value, results) for value in new_values]
        own = [part.mentions.is_asked_for(it, ()) for it in call.arguments.values()] if part else []
        opens_part = bool(part) and not drafted
        goes_on = model.of_going_on(drafted) if drafted else 0.0 if part else model.of_opening()
        return {
            "bias": 1.0,
            "opens_part": opens_part,
            "in_part": opens_part * sum(map(bool, own)) / max(len(own), 1),
            "new_tool": new_tool,
            "said_value": any(news),
            "unsaid_value": not all(news),
            "same_keys": is_alike,
            **({} if drafted or part else self._after_results(tool, is_alike)),
            "name_said": 2 * self._mentions.share_of(call.name) * new_tool,
            "new_tool_likely": new_tool * draft.likely,
            "said_two": sum(news) > 1,
            "explains_more": bounded(now - before, -8, 16) / 4,
            "new_tool_explains_more": new_tool * bounded(now - before, -8, 24) / 4,
            "goes_on": bounded(goes_on, -6, 6) / 2,
            "likely": draft.likely,
            "example_ends": 3 * self._plan.examples.is_served_by([it.name for it in done]),
            "overlaps": new_tool * any(isinstance(it, str) and repeats(it, used) for it in new_values),
            "acts_if_asked": bounded(self._intents.odds["question"] + 1, 0, 3) if starts_to_act else 0.0,
            "brief": self._mentions.is_brief,
            **(self._for_an_entry(tool, pick, done) if pick else {}),
        }

    def _for_an_entry(self, tool: ToolSpec, pick: Pick, done: Sequence[CallLike]) -> Features:
        """An id explains nothing of a request, so here the tool has to."""
        tools, request = self._plan.request.tools, stems_of(self._plan.exchanges[-1].request)
        if any(it.name == tool.name for it in done):
            return {"entry.further": 1.0}
        used = [tools[it.name] for it in done[-2:] if it.name in tools]
        known = stems_of(" ".join([*pick.entry, *pick.entry.values(), *(f"{it.name} {it.description}" for it in used)]))
        features = {
            "bias": 1.0,
            "outdoes": self._lead_over(tool, used),
            "own_word": bool(request & stems_of(f"{tool.name} {tool.description}") - known),
            "label_said": bool(request & stems_of(" ".join(pick.entry))),
            "sure": pick.chance,
            "after_another": len(done) > 1,
            "question": bounded(self._intents.odds["question"], -4, 4) / 2,
            "looks": bounded(self._intents.odds_of_looking, -4, 3) / 2,
        }
        return named("entry_action" if self._model.of_acting(tool) > 0 else "entry_lookup", features)

    def _after_results(self, tool: ToolSpec, is_alike: bool) -> Features:
        """They may well have served the request, unless this tool explains it better than those that gave them."""
        tools, past = self._plan.request.tools, self._plan.exchanges[-1].past_calls[-2:]
        used = [tools[it.call.name] for it in past if it.call.name in tools]
        return {"after_results": 1.0, "again": is_alike, "outdoes": self._lead_over(tool, used)}

    def _lead_over(self, tool: ToolSpec, used: Sequence[ToolSpec]) -> float:
        """How much better the tool explains the request than the best of those."""
        own, *others = self._model.of_request_given_tools([tool, *used])
        return bounded(own - max(others, default=own), -8, 8) / 3
