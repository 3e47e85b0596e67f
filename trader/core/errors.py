"""What the application raises."""

from models.errors import ModelError
from storage.errors import StorageError


class InputError(ValueError):
    """Bad settings or data. The message gives the cause, the place and the remedy."""


class FeedError(InputError):
    """A vendor gave no usable answer."""


# What a user can put right, and so gets as a message, not a traceback.
EXPECTED_ERRORS = (InputError, ModelError, StorageError, OSError)
