"""Which of the tools that are on offer a led model's request is for."""

from collections.abc import Sequence
from dataclasses import dataclass

from rawcall.aids.words import stems_of
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.evidence.rerank import for_a_reranking
from rawcall.turn.evidence.tool import for_tools
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec

_IN_THE_RUNNING, _BEYOND_DOUBT = 0.005, 0.98  # a tool's chance
_MOST_RERANKED = 6


@dataclass(frozen=True)
class Ranking:
    tools: Sequence[ToolSpec]  # best first
    chance: float = 1.0  # that the best is the right one
    among_alike: float = 1.0  # the same, against the actions that could be mistaken for it


def rank(context: MessageContext, weigher: EvidenceWeigher) -> Ranking:
    plan, retrieval = context.plan, context.plan.retrieval
    weigher.chances("retrieval", [Call(name, {}) for name in retrieval.features], [*retrieval.features.values()])
    tools = [tool for tool in retrieval.contenders if tool in plan.offered] or retrieval.ranked[:1]
    if len(tools) == 1:
        return Ranking(tools)
    features = for_tools(context, tools)
    chances = weigher.chances("tool", _calls_of(tools), features)
    order = sorted(range(len(tools)), key=lambda at: -chances[at])
    running = [at for at in order[:_MOST_RERANKED] if chances[at] > _IN_THE_RUNNING]
    is_taught = features[order[0]]["example"] > 0  # examples are given to overrule what the model would think
    if len(running) > 1 and max(chances) < _BEYOND_DOUBT and not is_taught:
        few, before = [tools[at] for at in running], [chances[at] for at in running]
        again = for_a_reranking(context, few, before, [features[at] for at in running])
        for at, chance in zip(running, weigher.chances("rerank", _calls_of(few), again), strict=True):
            chances[at] = chance * sum(before)
        order.sort(key=lambda at: -chances[at])
    best, *others = order
    rivals = sum(chances[at] for at in others if _may_be_mistaken(context, tools[best], tools[at]))
    return Ranking([tools[at] for at in order], chances[best], chances[best] / (chances[best] + rivals))


def _may_be_mistaken(context: MessageContext, tool: ToolSpec, other: ToolSpec) -> bool:
    """Whether both are actions with a word of their names or all their parameters in common, and only one is wanted."""
    if context.plan.thread.is_open or context.plan.retrieval.parts:
        return False
    keys, other_keys = ({*it.parameters["properties"]} for it in (tool, other))
    are_alike = bool(stems_of(tool.name) & stems_of(other.name)) or keys == other_keys
    return are_alike and all(context.model.of_acting(it) > 0 for it in (tool, other))


def _calls_of(tools: Sequence[ToolSpec]) -> list[Call]:
    return [Call(tool.name, {}) for tool in tools]
