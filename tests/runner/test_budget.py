import pytest

from tests.support.project import case

CASES = [case(f"c{n}", f"SAY {n}", str(n)) for n in range(2)]
PRICE = {"input": 1000, "output": 1000}  # $0.03 a reply


@pytest.mark.parametrize(("limit", "replies", "complete"), [(0.08, 3, [True, False]), (0.11, 4, [True, True])])
def test_max_cost_holds_for_a_whole_sweep(project, model, forks, limit, replies, complete):
    project.agent(*CASES, price=PRICE)
    done = forks.run(project, "test", "--sweep", "temperature=0,1,2", "--max-cost", limit, "-j", 1)
    assert (done.code, len(model.requests)) == (130, replies)
    assert f"it reached --max-cost (${limit}), after 2 of the sweep's 3 runs" in done.out
    assert [run["complete"] for run in forks.run(project, "test", "list", "--json").json] == complete


def test_a_later_run_of_a_sweep_is_checked_before_the_first_is_paid_for(project, model, forks):
    project.agent(*CASES, price=PRICE)
    done = forks.run(project, "test", "--sweep", "model=small,unheard-of", "--max-cost", 1)
    assert (done.code, "needs the price of unheard-of" in done.err, model.requests) == (2, True, [])
    tool = project.function_tool("f", "def f(): pass", function="${params.function}")
    project.agent(*CASES, tools=[tool], params={"function": "f"})
    done = forks.run(project, "test", "--sweep", "function=f,g")
    assert (done.code, "no function named 'g'" in done.err, model.requests) == (2, True, [])
