# A guardrail that gives each kind of verdict.

import re

from banister import Subject, Verdict, find, guardrail, host, redact, reject, tripwire


@guardrail
def check(subject: Subject) -> Verdict:
    if subject.tool:
        return reject(f"{subject.stage} {subject.tool} {subject.agent}", info=host.payload())
    if subject.text == "trip":
        return tripwire(info={"why": "因为"})
    if subject.text == "raise":
        raise ValueError("oh no")
    names = find(re.compile("我叫(?P<name>[^。]+)"), subject.text, "NAME", "name")
    return redact(find(re.compile("🔑"), subject.text, "KEY") + names)
