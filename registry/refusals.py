"""The two ways in which the product says no."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Refusal(Exception):
    """The input or the present state does not allow it. The message names the cause and remedy, and is safe to show."""


class NotFound(Refusal):
    """It does not exist, or lies outside the viewer's scope. The two look alike on purpose."""

    def __init__(self, message: str = "Not found.") -> None:
        super().__init__(message)


@contextmanager
def refusals_to(show: Callable[[str], object]) -> Iterator[None]:
    """End the block at a refusal, and give `show` its message. What is not found stays not found."""
    try:
        yield
    except NotFound:
        raise
    except Refusal as refusal:
        show(str(refusal))
