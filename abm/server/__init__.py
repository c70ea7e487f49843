"""The visual server: watch a group decide, and change it while it runs."""

from importlib.metadata import PackageNotFoundError, distribution

from abm.config.errors import InputError
from abm.server.launch import page, serve

__all__ = ["page", "serve"]


class MissingExtra(InputError, ImportError):
    """The page's libraries are not installed."""


try:
    # Without the assets, the page would be blank.
    for _package in ("solara", "solara-assets", "ipyvue"):
        distribution(_package)
except PackageNotFoundError:
    raise MissingExtra(
        'the page needs the serve extra; run pip install ".[serve]" in the project\'s folder'
    ) from None
