"""Keeping text from being run as a formula when a spreadsheet opens a CSV file."""

import re

UNCALCULATED = "\0formula"  # stands for a formula with no saved value; no workbook can hold this text

_DANGEROUS = re.compile(r"'*\s*[=+\-@]")
_PLAIN_NUMBER = re.compile(r"[+-](\d+|\d*[.,]\d+)([eE][+-]?\d+)?")
_TEXT_FORMULA = re.compile(r'="([^"]*)"')


def guarded(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    return f"'{text}" if _DANGEROUS.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    """Undo `guarded`, and the `="007"` by which other programs protect leading zeros."""
    if text.startswith("'") and _DANGEROUS.match(text):
        return text[1:]
    formula = _TEXT_FORMULA.fullmatch(text)
    return formula[1] if formula else text
