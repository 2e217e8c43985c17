"""The case file: objects, decisions and history. The only SQL."""
