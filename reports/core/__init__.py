"""What every other folder shares: errors, the request, the catalogue, typed results and number formats."""
