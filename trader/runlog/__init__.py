"""Finding stored runs of every kind, and turning them back into configs."""
