"""The `onewarp` command: one module a command."""


def main() -> None:
    from .app import run  # Typer is slow to import

    run()
