"""From the records of each kind of study to the sentences of its conclusion."""
