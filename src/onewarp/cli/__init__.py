"""The `onewarp` command: one module a command."""


def main() -> None:
    from .app import app  # Typer is not needed to import the demo scenes

    app(prog_name="onewarp")
