"""The `lymphcad` command."""
