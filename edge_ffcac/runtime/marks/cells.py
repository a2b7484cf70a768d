"""Text in a table's cell. A spreadsheet would run =1+1 and turn 007 into 7, unless an apostrophe comes first."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER_OR_DATE = re.compile(r"[\d.][\d\s.,:/%eE+-]*")
_KEPT_AS_TYPED = re.compile(r"0|[1-9]\d{0,8}")


def guard(text: str) -> str:
    return f"'{text}" if _needs_guard(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _needs_guard(text) else text


def _needs_guard(text: str) -> bool:
    bare = text.lstrip("'")
    return bool(_FORMULA.match(bare) or (_NUMBER_OR_DATE.fullmatch(bare) and not _KEPT_AS_TYPED.fullmatch(bare)))
