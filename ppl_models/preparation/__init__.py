"""What is taken from the data before a fit: compressed rows, prior scales, starts and propriety."""
