"""What `/metrics` reports, in Prometheus's text format."""

from collections.abc import Callable, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from starlette.responses import Response

from rawcall.reply import Reply

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 900)  # a long prompt on a CPU takes minutes


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._requests = self._counter("requests", "Requests answered.", "route", "status")
        self._failures = self._counter("failures", "Requests that got no reply, also after a stream began.", "code")
        self._seconds = self._histogram("request_seconds", "From a request's first byte to its reply's last.", "route")
        self._waits = self._histogram("queue_wait_seconds", "How long a planned turn waited for a slot.")
        self._prompt = self._counter("prompt_tokens", "Tokens in the prompts of finished turns.")
        self._completion = self._counter("completion_tokens", "Tokens in their replies.")
        self._evaluated = self._counter("evaluated_tokens", "Prompt tokens that the model had to read.")
        self._reused = self._counter("reused_tokens", "Prompt tokens that were found in the model's cache.")
        self._calls = self._counter("calls", "Tool calls sent to clients.")
        self._withheld = self._counter("calls_withheld", "Calls that the model began and rawcall kept back.")
        self._retries = self._counter(
            "retries", "New attempts after an invalid or repeated call, or an invalid answer."
        )

    def watch_queue(self, load: Callable[[], Mapping[str, int]]) -> None:
        running = Gauge("rawcall_running", "Turns that the model is working on.", registry=self._registry)
        waiting = Gauge("rawcall_waiting", "Requests that are admitted and not yet running.", registry=self._registry)
        running.set_function(lambda: load()["running"])
        waiting.set_function(lambda: load()["waiting"])

    def count_request(self, route: str, status: int, seconds: float, failure_code: object) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)
        if failure_code is not None:
            self._failures.labels(failure_code).inc()

    def count_wait(self, seconds: float) -> None:
        self._waits.observe(seconds)

    def count_reply(self, reply: Reply) -> None:
        self._prompt.inc(reply.usage.prompt_tokens)
        self._completion.inc(reply.usage.completion_tokens)
        if evaluated := reply.trace.evaluated_tokens:  # 0 from an engine that does not say, which is no sign of reuse
            self._evaluated.inc(evaluated)
            self._reused.inc(max(0, reply.usage.prompt_tokens - evaluated))
        self._calls.inc(len(reply.tool_calls))
        self._withheld.inc(sum(decision.action in ("withhold", "repeat") for decision in reply.trace.decisions))
        self._retries.inc(len(reply.outcome.corrections))

    def page(self) -> Response:
        return Response(generate_latest(self._registry), media_type=_CONTENT_TYPE)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"rawcall_{name}", meaning, labels, registry=self._registry)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        return Histogram(f"rawcall_{name}", meaning, labels, registry=self._registry, buckets=_SECONDS)
