"""The shape of study.json. msgspec holds a saved study to these declarations when it is loaded."""
