"""Conclusions as sentences, in the terminal, and as pages that work offline."""
