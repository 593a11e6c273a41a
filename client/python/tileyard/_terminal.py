"""Users' text on its way to a terminal."""

import re

# What a terminal acts on, what turns the direction of the text after it, and bytes that were not UTF-8.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffd]")


def plain_text(text: str) -> str:
    """With "?" for each control character, as the command line prints it."""
    return _CONTROLS.sub("?", text)
