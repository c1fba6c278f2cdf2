"""What a plugin is given, and what it answers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Stage = Literal["input", "output", "tool_input", "tool_output"]


@dataclass(frozen=True)
class Subject:
    """What a guardrail is asked to judge."""

    text: str
    """The messages' text, or a JSON payload decoded as `key: value` lines."""
    stage: Stage = "input"
    agent: str = ""
    tool: str | None = None
    """The tool's name, at the two tool stages."""


@dataclass(frozen=True, order=True)
class Finding:
    """`subject.text[start:end]`, which the host replaces with `[LABEL]`."""

    start: int
    end: int
    label: str
    """Up to 40 of A-Z, 0-9 and _."""


@dataclass(frozen=True)
class Verdict:
    """A guardrail's answer. Make one with `allow`, `redact`, `reject` or `tripwire`."""

    action: Literal["allow", "redact", "reject", "tripwire"]
    findings: tuple[Finding, ...] = ()
    message: str = ""
    info: object = None
    """Any JSON worth auditing: a reason, a score. Keep the matched text out of it."""

    @property
    def blocks(self) -> bool:
        """Whether the subject may not go on at all."""
        return self.action in ("reject", "tripwire")


@dataclass(frozen=True)
class Event:
    """A step of a run."""

    kind: Literal["agent_start", "agent_end", "tool_start", "tool_end", "handoff"]
    agent: str
    tool: str | None = None
    call_id: str | None = None
    succeeded: bool | None = None
    """For `tool_end`: whether the tool returned a result and not an error."""
    target: str | None = None
    """For `handoff`: the agent that takes over."""
    arguments: object = None
    """For `handoff`: what the model passed with it."""


def kind_of(value: object) -> str:
    """A value's type, for an error that must not quote the value."""
    return "None" if value is None else f"a value of type {type(value).__name__}"


def find(pattern: re.Pattern[str], text: str, label: str, group: int | str = 0) -> list[Finding]:
    """A finding for each match of `pattern`, or for one group of each."""
    spans = (match.span(group) for match in pattern.finditer(text))
    return [Finding(start, end, label) for start, end in spans if start < end]


def allow(*, info: object = None) -> Verdict:
    """Go on."""
    return Verdict("allow", info=info)


def redact(findings: Iterable[Finding], *, info: object = None) -> Verdict:
    """Go on without these pieces. With none, this allows."""
    if not isinstance(findings, Iterable):
        raise TypeError(f"redact() takes a list of findings, not {kind_of(findings)}")
    given = list(findings)
    for finding in given:
        if not isinstance(finding, Finding):
            raise TypeError(f"redact() takes findings, as find() gives, not {kind_of(finding)}")
    ordered = tuple(sorted(given))
    return Verdict("redact" if ordered else "allow", ordered, info=info)


def reject(message: str, *, info: object = None) -> Verdict:
    """Put `message` in the subject's place. At a tool stage the run goes on."""
    if not isinstance(message, str):
        raise TypeError(f"reject() takes its message as a str, not {kind_of(message)}")
    return Verdict("reject", message=message, info=info)


def tripwire(*, info: object = None) -> Verdict:
    """Stop the run."""
    return Verdict("tripwire", info=info)
