"""One file for each command: `add_arguments(parser)` and `run(arguments)`. Heavy imports wait until `run`."""
