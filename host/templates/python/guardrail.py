import re
from dataclasses import dataclass
from typing import Annotated

from banister import Subject, Verdict, find, guardrail, redact

EMPLOYEE_ID = re.compile("EMP-[0-9]{6}")


@dataclass
class Config:
    label: Annotated[str, "What stands in place of an ID."] = "EMPLOYEE_ID"


@guardrail(confidential=True, reach=1)
def check(subject: Subject, config: Config) -> Verdict:
    return redact(find(EMPLOYEE_ID, subject.text, config.label))
