"""Hybrid simulation: the methods and rig emulators behind two papers.

Every public name is `hybridlab.<name>`, and is declared in `__init__.pyi`. Each loads on first
use, so that importing the package does not wait for scikit-learn or Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
