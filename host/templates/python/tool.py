from typing import Annotated

from banister import tool


@tool
def count_words(text: Annotated[str, "The text to count in."]) -> dict[str, int]:
    """Counts the words in a text."""
    words = len(text.split())
    if words == 0:
        raise ValueError("the text is empty")
    return {"words": words}
