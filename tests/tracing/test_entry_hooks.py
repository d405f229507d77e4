"""A watched function reports that it was entered, and is otherwise the function that the user wrote."""

import asyncio
import inspect
import marshal
import subprocess
import sys
import traceback

import pytest

from holodeck.usercode.entry_hooks import EntryHooks

SOURCE = """
def refund(order, *, amount=5):
    "Pay back."
    yield order, amount

def branches(order):
    if not order:
        return "never"
    return dict(locals())

def nests(order):
    def nests(): return order
    return nests()

class Base:
    def refund(self): return "base"

class Desk(Base):
    __fee = 2
    async def refund(self): return super().refund(), self.__fee

def fails(order):
    raise ValueError(order)

def edited(): return 0
"""
entered = []


def note(label, arguments):
    entered.append((label, dict(arguments)))


@pytest.fixture
def tools(tmp_path):
    file = tmp_path / "tools.py"
    file.write_text(SOURCE)
    namespace = {}
    exec(compile(SOURCE, file, "exec"), namespace)
    entered.clear()
    return namespace


def watched(function):
    assert EntryHooks(note).add(function, "tool")
    return function


def test_it_works_as_before_and_gets_its_own_code_back(tools):
    refund = tools["refund"]
    before = refund.__code__, inspect.getsource(refund)
    hooks = EntryHooks(note)
    assert hooks.add(refund, "refund") and not hooks.add(refund, "another tool")
    assert (list(refund("A1")), inspect.getsource(refund)) == ([("A1", 5)], before[1])
    assert entered == [("refund", {"order": "A1", "amount": 5})]
    hooks.remove_all()
    assert refund.__code__ is before[0]


def test_its_locals_closures_and_class_are_as_before(tools):
    assert watched(tools["branches"])("A1") == {"order": "A1"}
    assert watched(tools["nests"])("A1") == "A1"
    assert asyncio.run(watched(tools["Desk"].refund)(tools["Desk"]())) == ("base", 2)
    assert len(entered) == 3


def test_its_traceback_names_the_same_line(tools):
    with pytest.raises(ValueError, match="A1") as raised:
        watched(tools["fails"])("A1")
    assert traceback.extract_tb(raised.tb)[-1].line == "raise ValueError(order)"


def test_coverage_sees_the_same_lines(tools):
    def lines_run(function):
        lines = set()

        def trace(frame, *_):
            if frame.f_code is function.__code__:
                lines.add(frame.f_lineno)
            return trace

        previous = sys.gettrace()
        sys.settrace(trace)
        function("A1")
        sys.settrace(previous)
        return lines

    assert lines_run(tools["branches"]) == lines_run(watched(tools["branches"]))


def test_it_can_be_sent_to_a_python_without_holodeck(tools):
    code = marshal.dumps(watched(tools["nests"]).__code__)
    program = "import marshal, sys, types; print(types.FunctionType(marshal.load(sys.stdin.buffer), {})('A1'))"
    done = subprocess.run([sys.executable, "-IS", "-c", program], input=code, capture_output=True, check=True)
    assert done.stdout.strip() == b"A1"


def test_an_edit_is_neither_run_early_nor_undone(tools, tmp_path):
    hooks = EntryHooks(note)
    assert hooks.add(tools["fails"], "tool")
    (tmp_path / "tools.py").write_text(SOURCE.replace("return 0", "return 1"))
    assert not hooks.add(tools["edited"], "tool")
    tools["fails"].__code__ = tools["nests"].__code__
    hooks.remove_all()
    assert tools["fails"]("A1") == "A1"
