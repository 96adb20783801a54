"""Labels, totals, statistics and notes are skipped or refused, in any language, and observations never are."""

import numpy as np
import pandas as pd
import pytest

from reports.core.errors import InputError
from reports.inputs import read_table, select

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "g": np.repeat(["north", "south", "west"], 8),
        "x": RNG.normal(10, 2, 24).round(2),
        "y": RNG.normal(20, 4, 24).round(1),
    }
)
NAMED = CLEAN.assign(g=[f"{a}{b}" for a in ("Al", "Be", "Ca", "Do") for b in ("ra", "na", "mi", "to", "lu", "ve")])
NUMBERED = CLEAN.assign(g=range(1, 25))
COUNTS = CLEAN.assign(x=RNG.poisson(6, 24), y=RNG.poisson(30, 24))
XY = {"x": "number", "y": "number"}


def summary(rows, label, statistic="sum"):
    return pd.DataFrame([{"g": label, **rows[["x", "y"]].agg(statistic).round(3)}])


def with_subtotals(frame, labels, above=False, statistics=("sum",)):
    parts = []
    for start, name in zip((0, 8, 16), ("north", "south", "west"), strict=True):
        group = frame[start : start + 8]
        extra = [summary(group, label.format(name), how) for label, how in zip(labels, statistics, strict=True)]
        parts += [*extra, group] if above else [group, *extra]
    return pd.concat(parts)


def with_block(frame, **statistics):
    return pd.concat([frame, *(summary(frame, label, how) for label, how in statistics.items())])


LAYOUTS = {
    "subtotals": (CLEAN, with_subtotals(CLEAN, ["{} Total"])),
    "subtotals in Swahili": (CLEAN, with_subtotals(CLEAN, ["Jumla ya {}"])),
    "subtotals under one label": (CLEAN, with_subtotals(CLEAN, ["Kokku"])),
    "subtotals with no label": (CLEAN, with_subtotals(CLEAN, [""])),
    "subtotals under the group's name": (CLEAN, with_subtotals(CLEAN, ["{}"])),
    "subtotals above": (CLEAN, with_subtotals(CLEAN, ["ukupno {}"], above=True)),
    "regions above their towns": (NAMED, with_subtotals(NAMED, ["{}"], above=True)),
    "subtotals of counts": (COUNTS, with_subtotals(COUNTS, ["{} kokku"])),
    "subtotals and a grand total": (CLEAN, pd.concat([with_subtotals(CLEAN, ["{}小計"]), summary(CLEAN, "総計")])),
    "a grand total first": (CLEAN, pd.concat([summary(CLEAN, "Viso"), with_subtotals(CLEAN, ["{}!"], above=True)])),
    "one subtotal": (CLEAN, pd.concat([CLEAN[:16], summary(CLEAN[8:16], "Zwischensumme"), CLEAN[16:]])),
    "one foreign subtotal": (CLEAN, pd.concat([CLEAN[:16], summary(CLEAN[8:16], "Kokku"), CLEAN[16:]])),
    "group means": (CLEAN, with_subtotals(CLEAN, ["keskmine {}"], statistics=["mean"])),
    "group means and SDs": (CLEAN, with_subtotals(CLEAN, ["ka", "kh"], statistics=["mean", "std"])),
    "group means and SDs by number": (NUMBERED, with_subtotals(NUMBERED, ["ka", "kh"], statistics=["mean", "std"])),
    "a total": (NAMED, with_block(NAMED, Kokku="sum")),
    "a total of counts": (COUNTS, with_block(COUNTS, Kokku="sum")),
    "a total first": (CLEAN, pd.concat([summary(CLEAN, "Kokku"), CLEAN])),
    "a mean": (CLEAN, with_block(CLEAN, Keskiarvo="mean")),
    "statistics": (CLEAN, with_block(CLEAN, Mean="mean", SD="std", N="count")),
    "statistics of counts": (COUNTS, with_block(COUNTS, ka="mean", kh="std", n="count")),
    "statistics below names": (NAMED, with_block(NAMED, Pienin="min", Suurin="max", Keskiarvo="mean", Hajonta="std")),
    "statistics that end oddly": (NUMBERED, with_block(NUMBERED, M="mean", SE="sem", Vinous="skew")),
    "extremes": (NUMBERED, with_block(NUMBERED, Min="min", Max="max")),
    "describe()": (CLEAN, pd.concat([CLEAN, CLEAN.describe().rename_axis("g").reset_index()])),
    "the header again": (CLEAN, pd.concat([CLEAN[:9], pd.DataFrame([list(CLEAN)], columns=list(CLEAN)), CLEAN[9:]])),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_summaries_are_skipped_and_named(read, layout):
    clean, messy = LAYOUTS[layout]
    rows = select(read(messy.to_csv(index=False)), XY)
    assert rows.digest() == select(read_table(clean), XY).digest()
    assert {note.code for note in rows.notes} == {"skipped-rows"}


def test_unused_columns_show_a_total_that_the_used_one_does_not(read):
    frame = with_block(CLEAN, Kokku="sum").eval("rate = x / y")
    assert len(select(read(frame.to_csv(index=False)), {"rate": "number"})) == 24


def test_a_total_in_a_frame_s_index():
    frame = COUNTS[["x", "y"]].copy()
    frame.loc["Total"] = frame.sum()
    assert len(select(read_table(frame), XY)) == 24


@pytest.mark.parametrize("both", ["Total", "Both sexes", "Ambos"])
def test_margins_of_a_long_table(read, both):
    counts = np.random.default_rng(1).poisson(400, (2, 4))
    wide = pd.DataFrame(counts, ["f", "m"], ["0-19", "20-39", "40-64", "65+"])
    wide.loc[both] = wide.sum()
    wide["any age"] = wide.sum(axis=1)
    long = wide.stack().rename_axis(["sex", "age"]).sort_index().reset_index(name="n")
    rows = select(read(long.to_csv(index=False)), {"sex": "category", "age": "category"}, counts="n")
    assert (rows.columns[0].levels, len(rows), rows.weights.sum()) == (("f", "m"), 8, counts.sum())


@pytest.mark.parametrize(
    "labels",
    [
        'Where do you live?,Your height,Your weight\n"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}",QID3\n',
        "Région,Taille,Poids\n",
        ",cm,kg\n",
        "<chr>,<dbl>,<dbl>\n",
    ],
)
@pytest.mark.parametrize("wanted", [{"g": "either"}, XY])
def test_label_rows(read, labels, wanted):
    rows = select(read("g,x,y\n" + labels + CLEAN.to_csv(index=False, header=False)), wanted)
    assert rows.digest() == select(read_table(CLEAN), wanted).digest()
    assert rows.notes[0].message.startswith(("Row 2 ", "Rows 2 "))


@pytest.mark.parametrize(
    "notes", ["\nQuelle: Amt\n", "Lähde: Tilastokeskus\n", "\n出典\n", "---\n" + "A note on the data.\n" * 40]
)
def test_notes_below(read, notes):
    rows = select(read(CLEAN.to_csv(index=False) + notes), {"g": "either"})
    assert (rows.columns[0].levels, rows.read) == (("north", "south", "west"), 24)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("x\n1\n2\n3\n5\n8\n13\n32\n", r"Row 8 \('32'\) may be totals"),
        (CLEAN.to_csv(index=False) + "Total,11.1,19.3\n", r"Row 26 \('Total'\) may be totals"),
        (CLEAN.to_csv(index=False) + CLEAN.groupby("g").mean().round(3).to_csv(header=False), "Rows 26 .* may be"),
        (with_block(NUMBERED, Mediaani="median").to_csv(index=False), "Row 26 .* may be"),
        ("party,x\nA,1200\nB,3411\nC,877\nValid votes,5488\n", "Row 5 .* may be totals"),
        ("s,t,x\nm,y,3\nm,n,5\nm,Total,8\nf,y,2\nf,n,4\nf,Total,6\n", "Rows 4 .* may be totals"),
        ("x,q\nDo you cycle?,Do you swim?\n" + "yes,no\nno,yes\nno,no\n" * 20, "Row 2 .* may be labels"),
    ],
)
def test_unclear_rows_are_refused_unless_kept(read, text, named):
    with pytest.raises(InputError, match=named):
        select(read(text), {"x": "either"})
    assert len(select(read(text, keep_rows=True), {"x": "either"})) == text.count("\n") - 1


@pytest.mark.parametrize(
    "text",
    [
        "firm,x\nShell,5\nBP,9\nTotal,3\n",
        "name,x\nAnn,4\nBo,7\nMin,4\nMax,7\n",
        "x\n1\n2\n3\n",
        "x\n" + "".join(f"{2**k}\n" for k in range(25)),
        "x,y\n" + "".join(f"{k / 7},{2 * k / 7 + 1}\n" for k in [0, 1, 2, 4, 5, 6, 3]),
        "dose,x,y\n" + "".join(f"low,1,{k}.3\nmid,2,{k + 1}.1\nhigh,3,{k + 4}.2\n" for k in range(9)),
        "rating,x\n" + "Poor,2\nGood,4\nAverage,3\n" * 6,
        ",x\n" + "".join(f"{k},{'ab'[k % 2]}\n" for k in range(500)),
        CLEAN.to_csv(index=False) + f"north,{CLEAN.x.mean()},17.5\n",  # a value filled in with the mean
        "x,y\n" + "Oslo,1\nBergen,4\nOslo,2\nBergen,2\n" * 9 + "New York,\n",
    ],
)
def test_coincidences_stay(read, text):
    assert len(select(read(text), {"x": "either"})) == text.count("\n") - 1


def test_a_level_called_total_among_observations_stays():
    rng = np.random.default_rng(3)
    for _ in range(20):
        frame = pd.DataFrame({"x": rng.integers(0, 99, 300), "g": rng.choice(["a", "b"], 300)})
        frame["firm"] = rng.choice(["Total", *"ABCDEFGHIJKLMN"], 300)
        assert len(select(read_table(frame), {"x": "number"})) == 300


def test_small_tables_of_small_numbers_keep_every_row():
    rng = np.random.default_rng(2)
    for _ in range(150):
        n = rng.integers(3, 16)
        frame = pd.DataFrame({"g": rng.choice(list("abcd"), n), "x": rng.poisson(2, n), "y": rng.integers(0, 6, n)})
        assert len(select(read_table(frame), XY)) == n
