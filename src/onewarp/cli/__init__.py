"""The `onewarp` command: one module a command."""
