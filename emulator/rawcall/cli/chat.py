"""`rawcall chat`: talk to a model that can run your functions."""

import os
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from rawcall.cli import options
from rawcall.errors import RequestError


@options.with_model_options
def chat(
    model: options.ModelOptions,
    question: Annotated[str | None, typer.Argument(help="Answer this and exit. A pipe works too.")] = None,
    functions: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A Python file whose functions are tools. Repeatable.")
    ] = None,
    mcp: Annotated[
        list[str] | None, typer.Option(metavar="COMMAND", help="An MCP server's command or URL. Repeatable.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Run tools without asking.")] = False,
    system: Annotated[str | None, typer.Option(help="Instructions for the model.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Save to a new file after every reply.")] = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Go on from a saved conversation, and keep saving to it.")
    ] = None,
    max_rounds: Annotated[int, typer.Option(min=1, help="Turns of calls allowed for one question.")] = 10,
    tool_timeout: Annotated[float, typer.Option(min=0, help="Seconds that a tool may take; 0 for no limit.")] = 60,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="The longest reply.")] = None,
    temperature: Annotated[float, typer.Option(min=0, help="0 always takes the likeliest token.")] = 0.0,
) -> None:
    """Talk to a model that can call your Python functions and the tools of MCP servers."""
    from rawcall.agent import Agent, McpConnection
    from rawcall.agent.storage import load_conversation
    from rawcall.cli.chat_screen import Screen
    from rawcall.cli.chat_session import ChatSession, check_free
    from rawcall.cli.functions_file import load_tools

    if question is None and model.model is not None and _reads_as_question(model.model):
        model, question = replace(model, model=None), model.model
    if question is None and not sys.stdin.isatty():
        question = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace").strip()
    if question is not None and not question.strip():
        raise RequestError("the question is empty")

    # Whatever can fail quickly comes before the model is loaded.
    history = load_conversation(resume) if resume else ()
    if save:
        check_free(save, resume)
    tools = [tool for path in functions or () for tool in load_tools(path)]
    with ExitStack() as stack:
        for server in mcp or ():
            tools += stack.enter_context(McpConnection(server)).tools
        emulator = model.open()
        screen = Screen()
        agent = Agent(
            stack.enter_context(emulator),
            tools,
            instructions=system,
            history=history,
            approve=None if yes else screen.approve,
            max_rounds=max_rounds,
            tool_timeout=tool_timeout or None,
            max_tokens=max_tokens,
            temperature=temperature,
        )
        session = ChatSession(agent, tools, screen, save or resume)
        if question is None:
            session.converse()
        else:
            session.answer(question)


def _reads_as_question(argument: str) -> bool:
    """Whether a lone argument is a question for the default model, rather than a model."""
    if os.path.exists(argument) or argument.endswith(".gguf"):
        return False
    return len(argument.split()) > 1 or not any(mark in argument for mark in "/\\:")
