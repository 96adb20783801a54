"""The product beside its peers. Run `uv run --group bench python -m benchmarks`."""
