"""What the host offers beside WASI. A call without its grant raises `HostError`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from componentize_py_types import Err
from wit_world.imports import host


class HostError(Exception):
    """The host refused a call, or could not carry it out."""


class AgentBlocked(HostError):
    """A guardrail blocked the agent that `run_agent` ran."""


def _parse(text: str | None) -> Any:
    return None if text is None else json.loads(text)


def payload() -> Any:
    """The structured form of what is being checked, or None. It needs no grant."""
    return _parse(host.payload())


def conversation() -> Any:
    """The messages so far, in the Chat Completions form. Needs `allow.conversation`."""
    try:
        return _parse(host.conversation())
    except Err as error:
        raise HostError(error.value) from None


def context(key: str) -> Any:
    """A value of the run's local context, or None. Needs its key in `allow.context`."""
    try:
        return _parse(host.get_context(key))
    except Err as error:
        raise HostError(error.value) from None


def set_context(key: str, value: object) -> None:
    """Changes the run's local context. Needs the key in `allow.set_context`."""
    try:
        host.set_context(key, json.dumps(value))
    except Err as error:
        raise HostError(error.value) from None


def run_agent(name: str, text: str) -> str:
    """Runs an agent to its final output. Needs its name in `allow.agents`."""
    try:
        return host.run_agent(name, text)
    except Err as error:
        match error.value:
            case host.AgentError_Blocked(guardrail):
                raise AgentBlocked(f"the agent was blocked by `{guardrail}`") from None
            case host.AgentError_Failed(message):
                raise HostError(f"the agent failed: {message}") from None
            case _:
                raise HostError(f"the agent `{name}` is not in `allow.agents`") from None


@contextmanager
def span(name: str, data: object = None) -> Iterator[None]:
    """A custom span in the current trace, around a `with` block."""
    with host.Span(name, json.dumps(data)):
        yield
