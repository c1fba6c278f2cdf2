"""Judging an answer while it is still being written, by the same rule as the Rust SDK."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from ._types import Finding, Verdict, allow

# Each try costs a check of the whole text. If all fail, the next chunk brings new places.
_CUTS_TO_TRY = 8
# Scripts that put no space between words. Two of their characters count as one word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
_WORD = re.compile(f"([{_UNSPACED}])|[^\\s{_UNSPACED}]+")
_DIGIT = re.compile(r"\d")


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
        if index > 0 and not _DIGIT.search(word[0]):
            half_words += 1 if word[1] else 2
        if half_words >= 2 * reach and word.start() > 0:
            yield word.start()


def _outside(findings: tuple[Finding, ...], cuts: list[int]) -> Iterator[int]:
    behind = list(findings)
    for cut in cuts:
        while behind and behind[-1].start >= cut:
            behind.pop()
        if not behind or behind[-1].end <= cut:
            yield cut
