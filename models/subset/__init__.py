"""The subset VAR of Howe and Bozdogan (2010). Start reading at `model.py`."""
