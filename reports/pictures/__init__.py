"""Drawings of both fits over the data, shared between adapters, which import them only when they draw."""
