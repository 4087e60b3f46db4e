"""Estimate software effort from an incomplete, noisy project history.

Importing the package registers `df.effort`. The public names are listed in `__init__.pyi`, and each loads on first use.
"""

import lazy_loader

from effortframe import namespace  # noqa: F401

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
