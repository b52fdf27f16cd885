"""Evidence and acts from spreadsheets, and a file format for the library's values."""

__all__: list[str] = []
