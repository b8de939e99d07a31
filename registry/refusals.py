"""The two ways in which the product says no."""


class Refusal(Exception):
    """The input or the present state does not allow it. The message names the cause and remedy, and is safe to show."""


class NotFound(Refusal):
    """It does not exist, or lies outside the viewer's scope. The two look alike on purpose."""

    def __init__(self, message: str = "Not found.") -> None:
        super().__init__(message)
