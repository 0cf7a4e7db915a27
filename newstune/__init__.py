"""Search, evaluate and export the best settings for a news event pipeline.

Each command of the `newstune` program is also a function of this package. `__init__.pyi` lists the
public names. They are imported on first use, because this module runs before every other, and most
modules do not need torch, Ray or MLflow.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
