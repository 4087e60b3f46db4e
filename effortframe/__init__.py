"""Estimate software effort from an incomplete, noisy project history.

Importing the package registers `df.effort`. The verbs are listed in `verbs.py` and the other public names in
`__init__.pyi`. Each loads on first use.
"""

from typing import Any

import lazy_loader

from effortframe import namespace  # noqa: F401
from effortframe.verbs import VERBS as _VERBS

_other, _, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted({*_names, *_VERBS} - {"EffortRegressor"})  # `import *` and `help` must work without scikit-learn


def __getattr__(name: str) -> Any:
    return _VERBS[name].function if name in _VERBS else _other(name)


def __dir__() -> list[str]:
    return list(__all__)
