"""What the application raises."""


class InputError(ValueError):
    """Bad settings or data. The message gives the cause, the place and the remedy."""


class FeedError(InputError):
    """A vendor gave no usable answer."""
