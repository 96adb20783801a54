"""Tests and intervals for functions of the parameters: contrasts, ratios, average effects, and a model's terms."""
