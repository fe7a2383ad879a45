"""What an operator is, how a pipeline of them runs, and pipeline files."""
