"""One adapter for each model: all that comparisons, pages and studies need to know about it."""
