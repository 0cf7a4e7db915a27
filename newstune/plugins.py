"""The public API for writing a plugin package. See docs/plugins.md.

`plugins.pyi` lists the names. They are imported on first use, so that a plugin with only a corpus
reader or an ILP term does not import torch.
"""

import lazy_loader

# The stub's imports are relative to the parent package, not to this module.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__package__, __file__)
