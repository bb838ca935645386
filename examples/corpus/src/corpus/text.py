"""What makes two texts the same, whatever their case, spacing and punctuation."""

import re


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
