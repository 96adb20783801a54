import threading

from reports.output import progress


class Log:
    def __init__(self):
        self.text, self.sampling = "", threading.Event()

    def write(self, text):
        self.text += text
        if "Sampling" in text:
            self.sampling.set()

    def flush(self):
        pass

    def isatty(self):
        return False


def test_long_work_writes_lines_to_a_log(monkeypatch):
    monkeypatch.setattr("sys.stderr", log := Log())
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    with progress.progress_bar() as report:
        report("Sampling", 0.25)
        assert log.sampling.wait(30)
    assert " s] Sampling, 25% done" in log.text


def test_short_work_writes_nothing(capsys):
    with progress.progress_bar() as report:
        report("Sampling", 0.25)
    assert capsys.readouterr().err == ""
