"""`rawcall serve`: a model behind OpenAI's and Anthropic's HTTP APIs."""

from typing import Annotated, Any

import typer

from rawcall.cli import options
from rawcall.errors import RawcallError
from rawcall.server.settings import ServerSettings

_DEFAULTS = ServerSettings()
_MEBIBYTE = 1024 * 1024


def _option(panel: str, text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **settings)


Host = Annotated[str, _option("Access", "The address to listen on.")]
Port = Annotated[int, _option("Access", "The port; 0 takes a free one.", min=0, max=65535)]
ApiKey = Annotated[str | None, _option("Access", "Ask for this key everywhere but /health.", envvar="RAWCALL_API_KEY")]
AllowHost = Annotated[list[str] | None, _option("Access", "Another name to accept as Host. Repeatable.")]
CorsOrigin = Annotated[list[str] | None, _option("Access", "Let pages from this origin (or *) call. Repeatable.")]
RepeatLimit = Annotated[
    int, _option("Turn", "How often one call with one result may be made in a round; 0 for no limit.", min=0)
]
MaxRetries = Annotated[int, _option("Turn", "New attempts after an invalid call.", min=0)]
TrimHistory = Annotated[
    bool, _option("Turn", "Drop the oldest turns of too long a prompt, rather than refuse it.", "--trim-history")
]
EngineTimeout = Annotated[float, _option("Limits", "Seconds to wait for a remote engine.", min=0.001)]
MaxRunning = Annotated[int, _option("Limits", "Turns at once. A local model runs four at most.", min=1)]
MaxWaiting = Annotated[int, _option("Limits", "Requests that may wait in the queue; more get a 429.", min=0)]
MaxBodyMib = Annotated[int, _option("Limits", "The largest request body, in MiB.", min=1)]
MaxTools = Annotated[int, _option("Limits", "The most tools that one request may offer.", min=0)]
ShutdownGrace = Annotated[float, _option("Limits", "Seconds that requests get to finish after SIGTERM, or inf.", min=0)]
LogMessages = Annotated[bool, _option("Log", "Add the messages and the reply to each line.", "--log-messages")]
Debug = Annotated[bool, _option("Log", "Show each prompt and the model's raw output.", "--debug")]


@options.with_model_options
def serve(
    model: options.ModelOptions,
    host: Host = _DEFAULTS.host,
    port: Port = _DEFAULTS.port,
    api_key: ApiKey = None,
    allow_host: AllowHost = None,
    cors_origin: CorsOrigin = None,
    repeat_limit: RepeatLimit = 2,
    max_retries: MaxRetries = 2,
    trim_history: TrimHistory = False,
    engine_timeout: EngineTimeout = 300.0,
    max_running: MaxRunning = _DEFAULTS.max_running,
    max_waiting: MaxWaiting = _DEFAULTS.max_waiting,
    max_body_mib: MaxBodyMib = _DEFAULTS.max_body_bytes // _MEBIBYTE,
    max_tools: MaxTools = _DEFAULTS.max_tools,
    shutdown_grace: ShutdownGrace = _DEFAULTS.shutdown_grace,
    log_messages: LogMessages = False,
    debug: Debug = False,
) -> None:
    """Serve a model, with working tools, to OpenAI and Anthropic clients."""
    try:
        from rawcall.server import process
    except ModuleNotFoundError as error:
        raise RawcallError(f"the server needs {error.name}: install rawcall with its 'server' extra") from None

    settings = ServerSettings(
        host=host,
        port=port,
        api_key=api_key,
        allowed_hosts=tuple(allow_host or ()),
        cors_origins=tuple(origin.rstrip("/") for origin in cors_origin or ()),
        max_running=max_running,
        max_waiting=max_waiting,
        max_body_bytes=max_body_mib * _MEBIBYTE,
        max_tools=max_tools,
        shutdown_grace=shutdown_grace,
        log_messages=log_messages,
        debug=debug,
    )
    with model.open(
        engine_timeout=engine_timeout, max_retries=max_retries, repeat_limit=repeat_limit, trim_history=trim_history
    ) as emulator:
        process.serve(emulator, settings)
