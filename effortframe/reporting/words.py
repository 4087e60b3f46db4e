"""What the reader calls things: projects or tickets, effort or cost."""

import re
import unicodedata
from dataclasses import dataclass

from effortframe.display import amount
from effortframe.errors import counted

_CURRENCY = r"euros?|dollars?|pounds?|francs?|yen|yuan|rupees?|kron[aeo]r?|zlotys?|pesos?|reais|rand"
_CODE = r"[km]?(?:eur|usd|gbp|chf|jpy|cny|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|brl|mxn|zar|sgd|hkd|krw)"
_TIME = r"(?:person |man |staff )?(?:hours|days|weeks|months)|story points"


@dataclass(frozen=True)
class Words:
    """
    >>> Words("ticket", "hours").count(2), Words(unit="€").amount(1_234)
    ('2 tickets', '€1,230')
    """

    item: str = "project"
    unit: str = ""
    effort: str = "effort"

    @property
    def heading(self) -> str:
        return f"{self.effort.capitalize()}, {self.unit}" if self.unit else self.effort.capitalize()

    def count(self, number: int, kind: str = "") -> str:
        return counted(number, f"{kind} {self.item}".strip())

    def amount(self, value: float | None, digits: int = 3) -> str:
        is_sign = self.unit and self.unit == _sign(self.unit)
        return f"{self.unit}{amount(value, digits)}" if is_sign else f"{amount(value, digits)} {self.unit}".strip()


PLAIN = Words()


def words_for(item: str, unit: str | None, column: str) -> Words:
    """Where no `unit` is given, the name of the effort's column may tell it.

    >>> words_for("project", None, "Cost_EUR").heading, words_for("project", None, "ActualHours").heading
    ('Cost, EUR', 'Effort, hours')
    """
    name = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", column)
    if unit is None:
        time, currency, code = (_word(pattern, name) for pattern in (_TIME, _CURRENCY, _CODE))
        unit = time.lower() or currency.lower() or code.upper() or _sign(column)
    is_money = _sign(unit) or _word(f"{_CURRENCY}|{_CODE}", unit)
    if is_money or (_word("costs?|spend|price", f"{unit} {name}") and not _word(_TIME, unit)):
        return Words(item, unit, "cost")
    return Words(item, unit or "units of effort")


def _word(pattern: str, text: str) -> str:
    found = re.search(rf"\b(?:{pattern})\b", text, re.IGNORECASE)
    return found[0] if found else ""


def _sign(text: str) -> str:
    return next((character for character in text if unicodedata.category(character) == "Sc"), "")
