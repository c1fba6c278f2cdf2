# A guardrail that gives each kind of verdict, and makes the mistakes of mistakes.toml.

import re
from collections.abc import Callable
from typing import Any, cast

from banister import Finding, Subject, Verdict, find, guardrail, host, redact, reject, tripwire

WRONG: Any = 7
MISTAKES: dict[str, Callable[[], Any]] = {
    "no return": lambda: None,
    "a bool": lambda: True,
    "a number as message": lambda: reject(WRONG),
    "a number as findings": lambda: redact(WRONG),
    "a number as finding": lambda: redact([WRONG]),
    "a number as label": lambda: redact([Finding(0, 1, WRONG)]),
    "a set as info": lambda: tripwire(info={"labels": {"A"}}),
}


@guardrail
def check(subject: Subject) -> Verdict:
    if subject.tool:
        return reject(f"{subject.stage} {subject.tool} {subject.agent}", info=host.payload())
    if subject.text in MISTAKES:
        return cast(Verdict, MISTAKES[subject.text]())
    if subject.text == "trip":
        return tripwire(info={"why": "因为"})
    if subject.text == "raise":
        raise ValueError("oh no")
    names = find(re.compile("我叫(?P<name>[^。]+)"), subject.text, "NAME", "name")
    return redact(find(re.compile("🔑"), subject.text, "KEY") + names)
