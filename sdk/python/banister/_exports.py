"""The contract's interfaces, over the functions that the plugin marked.

componentize-py finds each interface's class by its name. The build imports this module after the
plugin's, so all that is done at the top level here costs a call nothing.
"""

import dataclasses
import inspect
import json
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from componentize_py_types import Err
from wit_world.exports import setup

from ._registry import registry
from ._shape import parameters_of, shape_of
from ._stream import check_partial
from ._types import Event, Finding, Stage, Subject, Verdict, kind_of

_CONFIG = shape_of(registry.config_type) if registry.config_type else parameters_of(lambda: None)


@contextmanager
def _reported() -> Iterator[None]:
    """Turns an exception into the call's error, and prints where it came from."""
    try:
        yield
    except Exception as error:
        print("Traceback (most recent call last):", file=sys.stderr)
        # Without source lines: the files are not in the sandbox.
        for frame, line in traceback.walk_tb(error.__traceback__):
            path, name = frame.f_code.co_filename, frame.f_code.co_name
            if "/banister/" not in path and not path.endswith("/contextlib.py"):
                # The build mounts each source folder at /0, /1 and so on.
                print(f'  File "{path.split("/", 2)[-1]}", line {line}, in {name}', file=sys.stderr)
        raise Err(f"{type(error).__name__}: {error}") from None
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def _to_json(value: object, what: str) -> str:
    def fields(part: object) -> dict[str, Any]:
        if dataclasses.is_dataclass(part) and not isinstance(part, type):
            return dataclasses.asdict(part)
        raise TypeError(
            f"{what} holds {kind_of(part)}, which has no JSON form; "
            "use str, int, float, bool, None, list, dict or a dataclass"
        )

    return json.dumps(value, ensure_ascii=False, allow_nan=False, default=fields)


def interfaces(kind: str, version: str, description: str, needs: list[str]) -> dict[str, type]:
    """The classes for a plugin of this kind, by name."""

    class Setup:
        def describe(self) -> setup.Manifest:
            return setup.Manifest(version, description, json.dumps(_CONFIG.schema), needs)

        def init(self, config: str) -> None:
            with _reported():
                registry.config = _CONFIG.read(json.loads(config))

    marked, make = {
        "guardrail": (registry.check, _guardrail),
        "tool": (registry.tools, _tools),
        "hook": (registry.hooks, _hooks),
    }[kind]
    if not marked:
        raise TypeError(f"plugin.py marks no function with @{kind}")
    return {interface.__name__: interface for interface in (Setup, make())}


def _guardrail() -> type:
    from wit_world.exports import guardrail as wit

    def lower(findings: tuple[Finding, ...], text: str) -> Iterator[wit.Finding]:
        # The findings are in order, so each stretch of the text is encoded once.
        position = offset = 0
        for finding in sorted(findings):
            if not isinstance(finding.label, str):
                raise TypeError(f"a finding's label is a str, not {kind_of(finding.label)}")
            if not 0 <= finding.start < finding.end <= len(text):
                raise ValueError("a finding is not a piece of the text")
            offset += len(text[position : finding.start].encode())
            position = finding.start
            yield wit.Finding(offset, text[finding.start : finding.end], finding.label)

    class Guardrail:
        def get_traits(self) -> wit.Traits:
            return wit.Traits(registry.confidential, registry.reach is not None)

        def check(self, subject: wit.Subject) -> wit.Verdict:
            def check(text: str) -> Verdict:
                assert registry.check is not None
                stage = cast(Stage, subject.stage.name.lower())
                verdict = registry.check(Subject(text, stage, subject.agent, subject.tool))
                if not isinstance(verdict, Verdict):
                    raise TypeError(
                        f"{registry.check.function.__name__} returned {kind_of(verdict)}; "
                        "a check returns allow(), redact(), reject() or tripwire()"
                    )
                return verdict

            with _reported():
                text = subject.text
                if subject.partial and registry.reach is not None:
                    verdict, settled = check_partial(check, text, registry.reach)
                else:
                    verdict, settled = check(text), 0
                actions: dict[str, wit.Action] = {
                    "allow": wit.Action_Allow(),
                    "redact": wit.Action_Redact(list(lower(verdict.findings, text))),
                    "reject": wit.Action_Reject(verdict.message),
                    "tripwire": wit.Action_Tripwire(),
                }
                info = None if verdict.info is None else _to_json(verdict.info, "`info`")
                return wit.Verdict(actions[verdict.action], info, len(text[:settled].encode()))

    return Guardrail


def _tools() -> type:
    from wit_world.exports.tools import Definition

    class Tools:
        def definitions(self) -> list[Definition]:
            return [
                Definition(name, inspect.getdoc(tool.function) or "", json.dumps(shape.schema))
                for name, (tool, shape) in registry.tools.items()
            ]

        def call(self, name: str, arguments: str) -> str:
            with _reported():
                tool, shape = registry.tools[name]
                result = tool(**shape.read(json.loads(arguments)))
                what = f"the result of {name}"
                return result if isinstance(result, str) else _to_json(result, what)

    return Tools


def _hooks() -> type:
    from wit_world.exports import hooks as wit

    def lift(event: wit.Event) -> Event:
        def call(of: wit.ToolCall) -> dict[str, Any]:
            return dataclasses.asdict(of)

        match event:
            case wit.Event_AgentStart(agent):
                return Event("agent_start", agent)
            case wit.Event_AgentEnd(agent):
                return Event("agent_end", agent)
            case wit.Event_ToolStart(started):
                return Event("tool_start", **call(started))
            case wit.Event_ToolEnd(end):
                return Event("tool_end", **call(end.call), succeeded=end.succeeded)
            case wit.Event_Handoff(handoff):
                arguments = json.loads(handoff.arguments)
                return Event("handoff", handoff.source, target=handoff.target, arguments=arguments)

    class Hooks:
        def on_event(self, event: wit.Event) -> None:
            with _reported():
                for hook in registry.hooks:
                    hook(lift(event))

    return Hooks
