"""Turn the bytes of a file into entries. A new format is one function in `formats.py`."""
