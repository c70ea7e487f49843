"""How should a group turn yes/no judgements into one decision, and what will its mistakes cost?"""

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use, so that `abm --help` and a
# scenario error do not wait for Mesa.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
