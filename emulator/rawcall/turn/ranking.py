"""Which of the tools that are on offer a led model's request is for."""

from collections.abc import Sequence
from dataclasses import dataclass

from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.evidence.sibling import for_siblings, siblings_of
from rawcall.turn.evidence.tool import for_tools
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec

_IN_THE_RUNNING = 0.02  # a tool's chance


@dataclass(frozen=True)
class Ranking:
    tools: Sequence[ToolSpec]  # best first
    chance: float = 1.0  # that the best is the right one
    among_siblings: float = 1.0  # the same, among its siblings


def rank(context: MessageContext, weigher: EvidenceWeigher) -> Ranking:
    plan, model, retrieval = context.plan, context.model, context.plan.retrieval
    weigher.chances("retrieval", [Call(name, {}) for name in retrieval.features], [*retrieval.features.values()])
    tools = [tool for tool in retrieval.contenders if tool in plan.offered] or retrieval.ranked[:1]
    if len(tools) == 1:
        return Ranking(tools)
    weighed = weigher.chances("tool", _calls_of(tools), for_tools(context, tools))
    chances = {tool.name: chance for tool, chance in zip(tools, weighed, strict=True)}
    best, *_ = tools = sorted(tools, key=lambda it: -chances[it.name])

    siblings = siblings_of(plan, model, [it for it in tools if it is best or chances[it.name] > _IN_THE_RUNNING])
    if len(siblings) < 2:
        return Ranking(tools, chances[best.name])
    before = [chances[it.name] for it in siblings]
    after = weigher.chances("sibling", _calls_of(siblings), for_siblings(plan, model, siblings, before))
    best = siblings[after.index(max(after))]
    return Ranking([best, *(it for it in tools if it is not best)], max(after) * sum(before), max(after))


def _calls_of(tools: Sequence[ToolSpec]) -> list[Call]:
    return [Call(tool.name, {}) for tool in tools]
