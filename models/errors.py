"""What a model raises."""


class ModelError(ValueError):
    """The model cannot be fitted to this input; the message says why."""


class SetupError(ModelError):
    """A fault of the machine or the program, not of the data. It is never cached as a fit."""
