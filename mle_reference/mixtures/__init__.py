"""What the mixtures need besides their own equations: starts, and fast steps of EM."""
