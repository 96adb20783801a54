"""Checked arrays, blocks of rows, factorisations, weighted moments and log-densities."""
