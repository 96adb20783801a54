"""What is usual in each column, and so how unusual a row looks."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reports.inputs.missing import MISSING_TEXT
from reports.inputs.names import show
from reports.inputs.numbers import Numbers, read_numbers
from reports.inputs.table import Cells

ENOUGH = 5.0  # digits of evidence against a row
MOST_FOR_RARITY = 2.0  # for a blank or a new label: real tables have more of them than their size suggests
WORD_AMONG_FIGURES = 2.5
ROW_NAME = 4.0
TOTAL_WORD, MEAN_WORD = 4.0, 3.0
MOST_COLUMNS = 30  # that are examined, besides the used ones

# A label only adds weight. Totals under any other label are found by their arithmetic.
EDGE = r"(^|$|[ :(),.*_/-])"
TOTAL = (
    rf"{EDGE}((sub|grand|del)?total[est]?|totaal|totaux|sum|summa|suma|soma|somme|razem|ogółem|celkem|összesen"
    rf"|yhteensä|i alt|toplam|jumlah|итого?|всего|σύνολο){EDGE}|(summe|gesamt|ergebnis){EDGE}"
    r"|[合小総总總][計计]|[합소총]계"
)
MEAN = (
    rf"{EDGE}(mean|average|avg|mittelwert|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde|medel|średnia|průměr"
    rf"|среднее){EDGE}|平均|평균|^(all|overall):?$"
)


def rarity(count: int | np.integer, rows: int) -> float:
    """The digits for something that `count` of the rows show, this one included."""
    return min(math.log10(rows / max(count, 1)), MOST_FOR_RARITY)


class Profile:
    """One column. Its words are the cells that are neither numbers nor missing."""

    def __init__(self, cells: Cells, is_used: bool) -> None:
        self.cells = cells
        self.is_used = is_used
        self.numbers = read_numbers(cells)
        self.values = self.numbers.values
        words = len(self.numbers.stray)
        figures = len(self.values) - np.count_nonzero(np.isnan(self.values))
        is_category = cells.declared == "category" or cells.data.type == pa.bool_()
        self.is_numeric = figures >= max(words, 1) and not is_category

    @cached_property
    def _encoded(self) -> tuple[np.ndarray, pa.Array]:
        """Each row's place among the distinct labels, or -1, and those labels. A number among numbers is no label."""
        rows = self.numbers.stray if self.is_numeric else np.arange(len(self.values))
        codes = np.full(len(self.values), -1, np.int32)
        if not len(rows):
            return codes, pa.array([], pa.string())
        encoded = pc.dictionary_encode(self.cells.take(rows).data).combine_chunks()
        labels = pc.utf8_trim_whitespace(encoded.dictionary.cast(pa.string()))
        is_missing = np.array(pc.is_in(labels, pa.array(MISSING_TEXT)))
        recode = np.append(np.where(is_missing, -1, np.arange(len(labels))), -1)
        codes[rows] = recode[encoded.indices.fill_null(-1).to_numpy()]
        return codes, labels

    @property
    def codes(self) -> np.ndarray:
        return self._encoded[0]

    @property
    def labels(self) -> pa.Array:
        return self._encoded[1]

    @cached_property
    def counts(self) -> np.ndarray:
        """How many rows have each label, and then a 0 for the code -1."""
        return np.append(np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:], 0)

    @cached_property
    def is_blank(self) -> np.ndarray:
        if not self.is_numeric:
            return self.codes < 0
        is_blank = np.isnan(self.values)
        is_blank[self.numbers.stray] = False
        return is_blank

    @cached_property
    def lacks_figures(self) -> np.ndarray:
        """For each label, whether it is a word in a column of numbers, dates or codes such as P01."""
        if self.is_numeric:
            return np.ones(len(self.labels), bool)
        has_digit = np.array(pc.match_substring_regex(self.labels, r"\d"), bool)
        mostly_digits = self.counts[:-1] @ has_digit >= 0.7 * self.counts.sum()
        return ~has_digit & mostly_digits

    @cached_property
    def word_weights(self) -> np.ndarray:
        """For each label, the digits for its being a few words such as "North total" or "Mean"."""
        lower = pc.utf8_lower(self.labels)
        is_short = np.array(pc.count_substring(lower, " ")) < 4
        is_total, is_mean = (np.array(pc.match_substring_regex(lower, words), bool) for words in (TOTAL, MEAN))
        return np.select([is_short & is_total, is_short & is_mean], [TOTAL_WORD, MEAN_WORD])

    def word_weight(self, row: int) -> float:
        is_unique = self.label(row) and self.counts[self.codes[row]] == 1
        return self.word_weights[self.codes[row]] if is_unique else 0.0

    def rows_labelled(self, chosen: np.ndarray) -> np.ndarray:
        """A mask of the rows, from a mask of the labels."""
        return np.append(chosen, False)[self.codes]

    def label(self, row: int) -> str:
        if self.is_numeric and not len(self.numbers.stray):
            return ""
        return "" if self.codes[row] < 0 else self.labels[self.codes[row]].as_py()

    def is_ordinary(self, row: int) -> bool:
        """Whether the cell is a number among numbers, or a label that other rows have too."""
        if self.is_numeric:
            return not np.isnan(self.values[row])
        return bool(self.counts[self.codes[row]] > 1 and np.count_nonzero(self.counts) > 1)

    def label_oddness(self, row: int) -> float:
        """The digits for the cell's label: a word among figures, or a new label where the others repeat."""
        if not self.label(row):
            return 0.0
        is_new = self.counts[self.codes[row]] == 1
        if self.lacks_figures[self.codes[row]]:
            return WORD_AMONG_FIGURES if is_new else 1.0
        return rarity(np.count_nonzero(self.counts == 1), self.counts.sum()) if is_new else 0.0

    def blank_oddness(self, row: int) -> float:
        return rarity(np.count_nonzero(self.is_blank), len(self.values)) if self.is_blank[row] else 0.0


class Suspects(NamedTuple):
    positions: np.ndarray  # in the table as it was loaded
    lines: np.ndarray
    subject: str  # such as "Rows 22 ('North total') and 43"
    what: str  # such as "totals of other rows"
    is_certain: bool


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows that may still be observations."""

    columns: list[Profile]
    positions: np.ndarray  # in the table as it was loaded
    follows_gap: np.ndarray  # whether an empty or a skipped row comes just before
    loaded: dict[str, Cells]  # the used columns, with all their rows

    @classmethod
    def of(cls, columns: Sequence[Cells], used: Sequence[str], is_empty: np.ndarray) -> "Sheet":
        positions = np.flatnonzero(~is_empty)
        examined = [cells for j, cells in enumerate(columns) if j < MOST_COLUMNS or cells.name in used]
        with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow parses numbers without Python's lock
            each = pool.map if len(positions) > 50_000 else map
            profiles = list(each(lambda cells: Profile(cells.take(positions), cells.name in used), examined))
        loaded = {cells.name: cells for cells in columns if cells.name in used}
        return cls(profiles, positions, np.append(False, is_empty[:-1])[positions], loaded)

    def __len__(self) -> int:
        return len(self.positions)

    def without(self, positions: np.ndarray) -> "Sheet":
        rest = np.flatnonzero(~np.isin(self.positions, positions))
        profiles = [Profile(column.cells.take(rest), column.is_used) for column in self.columns]
        follows_gap = np.append(False, np.diff(self.positions[rest]) > 1)
        return Sheet(profiles, self.positions[rest], follows_gap, self.loaded)

    def numbers_at(self, name: str, positions: np.ndarray) -> Numbers:
        """A used column's numbers at these positions of the table, which are its own rows and any empty ones."""
        if len(positions) > len(self):
            return read_numbers(self.loaded[name].take(positions))
        return next(column.numbers for column in self.columns if column.cells.name == name)

    def gap_oddness(self, row: int) -> float:
        return rarity(np.count_nonzero(self.follows_gap), len(self)) if self.follows_gap[row] else 0.0

    def is_renamed(self, row: int) -> bool:
        """Whether the row begins with a word, where the others begin with their number or date."""
        return self.columns[0].label_oddness(row) == WORD_AMONG_FIGURES

    def oddness(self, row: int) -> float:
        """The digits for how a row looks. Columns often share their blanks and labels, so each sign counts once."""
        label = ROW_NAME if self.is_renamed(row) else max(column.label_oddness(row) for column in self.columns)
        blank = max(column.blank_oddness(row) for column in self.columns)
        return label + blank + self.gap_oddness(row)

    def word_weight(self, row: int) -> float:
        """The digits for a label such as "Total" or "Mean" that no other row has."""
        return max(column.word_weight(row) for column in self.columns)

    def suspects(self, rows: Sequence[int] | np.ndarray, what: str, is_certain: bool) -> Suspects:
        rows = np.sort(rows)
        lines = self.columns[0].cells.lines[rows]
        named = [self._named(row) for row in rows[:6]]
        if len(rows) > len(named):
            named.append(f"{len(rows) - len(named):,} more")
        subject = f"Row {named[0]}" if len(rows) == 1 else f"Rows {', '.join(named[:-1])} and {named[-1]}"
        return Suspects(self.positions[rows], lines, subject, what, is_certain)

    def _named(self, row: int) -> str:
        """The row's number, with its most telling cell."""

        def telling(column: Profile) -> tuple[float, bool, float, bool]:
            label = column.label(row)
            return (
                column.word_weights[column.codes[row]] if label else 0.0,
                bool(label),
                column.label_oddness(row),
                bool(column.cells.text(row)),
            )

        cells = max(self.columns, key=telling).cells
        return f"{cells.lines[row]} ({show(cells.text(row))})"
