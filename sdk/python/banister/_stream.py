"""Judging an answer while it is still being written, by the same rule as the Rust SDK."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from ._types import Finding, Verdict, allow

# Each try costs a check of the whole text. If all fail, the next chunk brings new places.
_CUTS_TO_TRY = 8
# Scripts that put no space between words. Two of their characters count as one word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
# Unicode's white space. Python's `\s` adds U+001C to U+001F.
_SPACE = "\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_WORD = re.compile(f"([{_UNSPACED}])|[^{_SPACE}{_UNSPACED}]+")


def check_partial(check: Callable[[str], Verdict], text: str, reach: int) -> tuple[Verdict, int]:
    """A verdict on the leading characters that are settled whatever follows, and their count."""
    cuts = list(_cuts_before(text, reach))
    if not cuts:
        return allow(), 0
    whole = check(text)
    if whole.blocks:
        # The cause may lie in the unfinished end, which the next chunk can make harmless.
        return (whole, cuts[0]) if check(text[: cuts[0]]).blocks else (allow(), 0)
    for cut in islice(_outside(whole.findings, cuts), _CUTS_TO_TRY):
        head, tail = check(text[:cut]), check(text[cut:])
        shifted = (Finding(f.start + cut, f.end + cut, f.label) for f in tail.findings)
        if not head.blocks and not tail.blocks and (*head.findings, *shifted) == whole.findings:
            return head, cut
    return allow(), 0


def _cuts_before(text: str, reach: int) -> Iterator[int]:
    """The starts of words that at least `reach` finished words follow, latest first."""
    half_words = 0
    for index, word in enumerate(reversed(list(_WORD.finditer(text)))):
        if index > 0 and not _has_digit(word[0]):
            half_words += 1 if word[1] else 2
        if half_words >= 2 * reach and word.start() > 0:
            yield word.start()


def _has_digit(word: str) -> bool:
    """Unicode's category N. `isnumeric` alone also takes letters, such as Chinese numerals."""
    return not word.isalpha() and any(c.isnumeric() and not c.isalpha() for c in word)


def _outside(findings: tuple[Finding, ...], cuts: list[int]) -> Iterator[int]:
    behind = list(findings)
    for cut in cuts:
        while behind and behind[-1].start >= cut:
            behind.pop()
        if not behind or behind[-1].end <= cut:
            yield cut
