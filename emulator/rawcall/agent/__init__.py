"""Hand over Python functions and get an answer."""

from rawcall.agent.agent import Agent
from rawcall.agent.events import (
    Attempt,
    Correction,
    Event,
    Refusal,
    Result,
    RetriesExhaustedError,
    ToolFailure,
    ToolResult,
    format_event,
)
from rawcall.agent.judge import Judge
from rawcall.agent.mcp import McpConnection, McpError
from rawcall.agent.mcp_config import McpServers
from rawcall.agent.verdicts import CannotTell, NoCorrection, Verdict, WrongContent, WrongForm

__all__ = [
    "Agent",
    "Attempt",
    "CannotTell",
    "Correction",
    "Event",
    "Judge",
    "McpConnection",
    "McpError",
    "McpServers",
    "NoCorrection",
    "Refusal",
    "Result",
    "RetriesExhaustedError",
    "ToolFailure",
    "ToolResult",
    "Verdict",
    "WrongContent",
    "WrongForm",
    "format_event",
]
