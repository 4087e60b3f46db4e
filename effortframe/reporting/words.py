"""What the reader calls things: projects or tickets, effort or cost."""

import re
import unicodedata
from typing import NamedTuple

from effortframe.display import amount
from effortframe.errors import counted

_MONEY = (
    r"\b(euros?|dollars?|pounds?|francs?|yen|yuan|rupees?|kron[aeo]r?|zlotys?|pesos?|reais|rand|costs?|money"
    r"|[km]?(eur|usd|gbp|chf|jpy|cny|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|brl|mxn|zar|sgd|hkd|krw))\b"
)


class Words(NamedTuple):
    """
    >>> Words("ticket", "hours").count(2), Words(unit="euros").effort, Words(unit="€").amount(1_234)
    ('2 tickets', 'cost', '€1,230')
    """

    item: str = "project"
    unit: str = ""

    @property
    def effort(self) -> str:
        has_sign = any(unicodedata.category(character) == "Sc" for character in self.unit)
        return "cost" if has_sign or re.search(_MONEY, self.unit, re.IGNORECASE) else "effort"

    @property
    def heading(self) -> str:
        return f"{self.effort.capitalize()}, {self.unit}" if self.unit else self.effort.capitalize()

    def count(self, number: int, kind: str = "") -> str:
        return counted(number, f"{kind} {self.item}".strip())

    def amount(self, value: float | None, digits: int = 3) -> str:
        is_sign = len(self.unit) == 1 and unicodedata.category(self.unit) == "Sc"
        return f"{self.unit}{amount(value, digits)}" if is_sign else f"{amount(value, digits)} {self.unit}".strip()


PLAIN = Words()
