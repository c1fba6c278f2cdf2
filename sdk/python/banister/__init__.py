"""Write guardrails, tools and hooks for Banister.

Mark functions with `guardrail`, `tool` or `hook`. One that has a parameter named `config`, typed
as a dataclass, is given the operator's `config` table in it.

`banister.host` and `banister.http` work only inside the sandbox. This module works anywhere, so
plain unit tests can call a plugin's functions.
"""

from ._registry import guardrail, hook, tool
from ._types import Event, Finding, Subject, Verdict, allow, find, redact, reject, tripwire

__all__ = [
    "Event",
    "Finding",
    "Subject",
    "Verdict",
    "allow",
    "find",
    "guardrail",
    "hook",
    "redact",
    "reject",
    "tool",
    "tripwire",
]
