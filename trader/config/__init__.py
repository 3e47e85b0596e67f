"""The settings: their schema, their file, overrides, the template and the registry of models."""
