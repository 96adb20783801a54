import pytest


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_peeking_inflates_the_false_alarms_of_both_schools_but_not_of_their_safe_rules(lesson):
    alarms = lesson.study("peeking").table.set_index("method")["false_alarms"]
    assert alarms["p-any-look"] > 0.16
    assert alarms["posterior"] >= alarms["p-any-look"]
    assert alarms[["p-at-end", "pocock"]].max() < 0.075
    assert alarms[["bayes-factor", "bayes-factor-or-null"]].max() < 0.1


def test_pococks_rule_loses_power_and_saves_tosses(lesson):
    rules = lesson.study("peeking").table.set_index("method")
    assert rules.loc["bayes-factor", "power"] < rules.loc["pocock", "power"] < rules.loc["p-at-end", "power"]
    assert rules.loc["pocock", "size_if_effect"] == pytest.approx(600, abs=70)
