"""What a model raises."""


class ModelError(ValueError):
    """The model cannot be fitted to this input; the message says why."""
