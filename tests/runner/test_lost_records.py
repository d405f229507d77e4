"""A run says so when `h` was called where no attempt could keep the record."""

import contextvars
import multiprocessing

import pytest

import holodeck
from holodeck import h


def notes(folder, target):
    cases = [{"input": "a"}, {"input": "b"}]
    return holodeck.evaluate(name="a", folder=folder, target=target, cases=cases, concurrency=1).run.metadata.notes


def test_a_record_after_its_attempt_has_ended_is_noted(tmp_path):
    contexts = []

    def answer(message):
        contexts.append(contextvars.copy_context())
        contexts[0].run(h.metric, "steps", 1)
        return message

    assert ["after the attempt ended" in note for note in notes(tmp_path, answer)] == [True]
    assert notes(tmp_path, lambda message: h.metric("steps", 1) or message) == []


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_record_in_a_forked_child_is_noted(tmp_path):
    def answer(message):
        child = multiprocessing.get_context("fork").Process(target=h.metric, args=("steps", 1))
        child.start()
        child.join()
        return message

    assert ["in a child process" in note for note in notes(tmp_path, answer)] == [True]
