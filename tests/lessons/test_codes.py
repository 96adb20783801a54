from mle_reference import arithmetic_coding, huffman
from mle_reference.information import cross_entropy


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_a_length_is_the_cross_entropy_and_the_mle_is_shortest(lesson):
    record, p, models = (lesson.namespace[name] for name in ("record", "p", "models"))
    lengths = [len(arithmetic_coding.encode(record, arithmetic_coding.Fixed(q))) for q in models.values()]
    for length, q in zip(lengths, models.values(), strict=True):
        assert abs(length - 1000 * cross_entropy(p, q)) <= 2
    assert lengths[0] < min(lengths[1:])


def test_the_cost_of_learning_fades_and_that_of_whole_bits_does_not(lesson):
    rows = lesson.study("lengths").table.set_index(["method", "n"]).sort_index()
    waste = (rows.bits - rows.entropy_bits) / rows.index.get_level_values("n")
    assert waste["posterior", 1000] < waste["posterior", 10] / 10
    assert waste["huffman", 1000] > 0.5
    assert (abs(rows.bits - rows.marginal_bits)["posterior"] < 2).all()


def test_powers_of_a_half_waste_nothing():
    assert sorted(map(len, huffman.code({"a": 4, "b": 2, "c": 1, "d": 1}).values())) == [1, 2, 3, 3]
