"""What the regressions need besides their own equations."""
