"""The readers of each format. Each gives a Table, whose columns are read only when they are asked for."""
