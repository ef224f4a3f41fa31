import time

from tabtranselu.deadline import Deadline, ProcessorSeconds


def test_each_kind_of_limit_follows_its_own_clock(monkeypatch):
    clocks = {"wall": 100.0, "processor": 7.0}
    monkeypatch.setattr(time, "monotonic", lambda: clocks["wall"])
    monkeypatch.setattr(time, "process_time", lambda: clocks["processor"])
    on_the_wall = Deadline(10)
    on_the_processor = Deadline(ProcessorSeconds(10))
    half = on_the_processor.scaled(0.5)
    clocks.update(wall=112.0, processor=9.0)
    assert on_the_wall.passed
    assert on_the_processor.left == 8
    assert on_the_processor.share(4) == 2
    assert half.left == 3


def test_no_limit_stays_no_limit():
    assert Deadline(None).scaled(0.5).share(3) is None
