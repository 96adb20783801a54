"""Run folders: writing them safely, and opening them again."""
