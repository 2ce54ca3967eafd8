"""The commands ``study`` and ``report``."""

COMMANDS: list = []
