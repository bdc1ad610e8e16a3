"""Long-term memory for AI agents: filtered by who is asking, ranked by what is current."""

import lazy_loader

# The names listed in __init__.pyi load on first use, which keeps `memvec --help` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
