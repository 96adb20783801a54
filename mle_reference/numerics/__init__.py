"""Checked arrays, blocks of rows, factorisations and weighted moments."""
