"""`rawcall chat`: talk to a model that can run your functions."""

import os
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rawcall.cli import options
from rawcall.errors import RequestError
from rawcall.saving import check_writable

if TYPE_CHECKING:
    from rawcall.tools import Tool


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
    mcp_config: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A JSON file of mcpServers to start. Repeatable.")
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Run tools without asking, except those with needs_approval=True.")
    ] = False,
    ask_below: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, metavar="CONFIDENCE", help="Ask only about marked tools and calls less sure than this."
        ),
    ] = None,
    trust: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="Never ask about this tool, marked or not. Repeatable.")
    ] = None,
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
    from rawcall.agent import Agent
    from rawcall.agent.mcp_tools import is_marked_by_server, with_distinct_names
    from rawcall.cli.chat_file import ChatFile, Setup
    from rawcall.cli.chat_screen import Screen
    from rawcall.cli.chat_session import ChatSession, exit_on_signals

    if question is None and model.model is not None and _reads_as_question(model.model):
        model, question = replace(model, model=None), model.model
    if question is None and not sys.stdin.isatty():
        question = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace").strip()
    if question is not None and not question.strip():
        raise RequestError("the question is empty: give one as an argument or on standard input")

    # Whatever can fail quickly comes before the model is loaded.
    screen = Screen(trust or ())
    file = ChatFile(screen.warn)
    history = file.resume(resume) if resume else ()
    model = file.restore_model(model)
    if save:
        file.choose(save)
    examples = model.examples
    if examples and not os.path.exists(examples):
        check_writable(examples)
        screen.warn(f"There are no examples in {examples} yet. The first /correct creates it.")
        model = replace(model, examples=None)
    with exit_on_signals(), ExitStack() as stack:
        sources = _open_tools(functions or [], mcp or [], mcp_config or [], stack)
        tools = with_distinct_names(tool for _, tool in sources)
        names: dict[str, list[str]] = {}
        for (option, _), tool in zip(sources, tools, strict=True):
            names.setdefault(option, []).append(tool.name)
        offered = [tool.name for tool in tools]
        if unknown := [name for name in trust or () if name not in offered]:
            raise RequestError(f"--trust names {unknown[0]!r}, but the tools are: {', '.join(offered) or 'none'}")
        file.describe(Setup.of(model, names), history, offered)
        screen.always_asked = {tool.name for tool in tools if tool.needs_approval}
        if yes and ask_below is None:
            screen.trusted |= {tool.name for tool in tools if is_marked_by_server(tool)}
        agent = Agent(
            stack.enter_context(model.open()),
            tools,
            instructions=system,
            history=history,
            approve=screen.approve,
            ask_below=0 if yes and ask_below is None else ask_below,
            max_rounds=max_rounds,
            tool_timeout=tool_timeout or None,
            max_tokens=max_tokens,
            temperature=temperature,
        )
        session = ChatSession(agent, tools, screen, file, examples)
        if question is None:
            session.converse()
        else:
            session.answer(question)


def _open_tools(
    functions: list[Path], commands: list[str], configs: list[Path], stack: ExitStack
) -> "list[tuple[str, Tool]]":
    """Each tool, with the option that gave it."""
    from rawcall.agent import McpConnection, McpServers
    from rawcall.cli.chat_file import tool_option
    from rawcall.cli.functions_file import load_tools

    tools = [(tool_option("--functions", path), tool) for path in functions for tool in load_tools(path)]
    for command in commands:
        connection = stack.enter_context(McpConnection(command))
        shown = connection.label if connection.label == command else f"{connection.label} ..."
        tools += [(tool_option("--mcp", shown), tool) for tool in connection.tools]
    for path in configs:
        tools += [(tool_option("--mcp-config", path), tool) for tool in stack.enter_context(McpServers(path)).tools]
    return tools


def _reads_as_question(argument: str) -> bool:
    """Whether a lone argument is a question for the default model, rather than a model."""
    if os.path.exists(argument) or argument.endswith(".gguf"):
        return False
    return len(argument.split()) > 1 or not any(mark in argument for mark in "/\\:")
