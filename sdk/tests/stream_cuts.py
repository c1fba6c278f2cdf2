"""Tests the Python SDK against the cuts that every SDK must make."""

import json
import re
import sys
import unittest
from functools import partial
from pathlib import Path

SDK = Path(__file__).resolve().parent.parent
# Whatever lies in sdk/python is embedded in the binary.
sys.dont_write_bytecode = True
sys.path.insert(0, str(SDK / "python"))

from banister import allow, find, redact, tripwire  # noqa: E402
from banister._stream import check_partial  # noqa: E402


def check(case, text):
    if "tripwire" in case and case["tripwire"] in text:
        return tripwire()
    if "redact" in case:
        return redact(find(re.compile(re.escape(case["redact"])), text, "FOUND"))
    return allow()


class StreamCuts(unittest.TestCase):
    def test_the_shared_cases(self):
        for case in json.loads((SDK / "stream-cuts.json").read_bytes())["cases"]:
            with self.subTest(case["name"]):
                text = case["settled"] + case["held"]
                verdict, settled = check_partial(partial(check, case), text, case["reach"])
                self.assertEqual(text[:settled], case["settled"])
                self.assertEqual(verdict, check(case, case["settled"]))


if __name__ == "__main__":
    unittest.main()
