"""The plotting kit. It takes arrays and labels, and knows nothing of models or runs."""
