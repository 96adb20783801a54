"""Repeated sampling: what one fit cannot show. Start at `runner.study`; each kind of study is a file in `kinds`."""
