"""Where the tasks of a study run, and how finished ones are kept. None of this changes a number."""
