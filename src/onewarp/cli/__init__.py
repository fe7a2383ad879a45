"""The `onewarp` command: one module a command."""


def main() -> None:
    from .app import app  # Typer is slow to import

    app(prog_name="onewarp")
