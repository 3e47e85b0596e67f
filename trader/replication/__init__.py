"""Recompute the tables of Howe and Bozdogan (2010) and set them beside the printed ones."""
