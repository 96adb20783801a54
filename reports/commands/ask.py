"""Answer questions from a saved run, both ways: contrasts, effects, p-values and Bayes factors."""

from argparse import ArgumentParser
from pathlib import Path

FORMS = """questions:
  'beta[a] - beta[b]'   any function of the parameters, with + - * / ^ exp log sqrt
  'mu = 0'              a two-sided p-value, and a Bayes factor
  'mu > 0'              a one-sided p-value, and a probability; also '-1 < mu < 1'
  'means(C)'            the mean response at each level of the predictor C
  'effect(C)'           each difference of those means; for a number, its average slope
  terms                 a test and a Bayes factor for each term of the formula"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = FORMS
    parser.add_argument("folder", type=Path, metavar="RUN", help="a run folder; it is not changed")
    parser.add_argument("questions", nargs="+", metavar="QUESTION", help="in quotes")
    parser.add_argument("--json", action="store_true", help="print the answers as result.json holds them")


def run(folder: Path, questions: list[str], json: bool) -> None:
    import msgspec

    from reports.comparison import load
    from reports.output import terminal
    from reports.questions.answers import answers_to
    from reports.questions.paradox import conflict_in
    from reports.storage import files

    saved = load(folder).run
    answers = answers_to(questions, saved)
    conflict = conflict_in(answers, saved.result)
    if json:
        print(files.as_json(msgspec.to_builtins({"answers": answers, "findings": [conflict] if conflict else []})))
    else:
        terminal.print_asked(terminal.console(), answers, conflict, saved.result)
