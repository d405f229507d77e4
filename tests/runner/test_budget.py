import pytest

from tests.support.project import case

CASES = [case(f"c{n}", f"SAY {n}", str(n)) for n in range(2)]
PRICE = {"input": 1000, "output": 1000}  # $0.03 a reply


@pytest.mark.parametrize(("limit", "replies", "complete"), [(0.1, 3, [True, False]), (0.12, 4, [True, True])])
def test_max_cost_holds_for_a_whole_sweep(project, model, forks, limit, replies, complete):
    project.agent(*CASES, price=PRICE)
    done = forks.run(project, "test", "--sweep", "temperature=0,1,2", "--max-cost", limit, "-j", 1)
    assert (done.code, len(model.requests)) == (130, replies)
    assert f"another attempt could exceed --max-cost (${limit}), after 2 of the sweep's 3 runs" in done.out
    assert [run["complete"] for run in forks.run(project, "test", "list", "--json").json] == complete


def test_a_later_run_of_a_sweep_is_checked_before_the_first_is_paid_for(project, model, forks):
    project.agent(*CASES, price=PRICE)
    done = forks.run(project, "test", "--sweep", "model=small,unheard-of", "--max-cost", 1)
    assert (done.code, "needs the price of unheard-of" in done.err, model.requests) == (2, True, [])
    tool = project.function_tool("f", "def f(): pass", function="${params.function}")
    project.agent(*CASES, tools=[tool], params={"function": "f"})
    done = forks.run(project, "test", "--sweep", "function=f,g")
    assert (done.code, "no function named 'g'" in done.err, model.requests) == (2, True, [])


SPENDER = """
    import time
    def answer(message):
        time.sleep(0.05)
        with open("spent.log", "a") as log:
            print(message, time.monotonic(), file=log)
        return {"text": "ok", "cost": float(message)}
"""


def spend(project, costs, limit, *options):
    project.write("app.py", SPENDER)
    cases = [case(f"c{n}", str(cost), "ok") for n, cost in enumerate(costs)]
    project.agent(*cases, target={"python": "app.py:answer"}, price=PRICE)
    done = project.run("test", "--max-cost", limit, *options)
    return done.code, [float(line.split()[0]) for line in (project.folder / "spent.log").read_text().splitlines()]


@pytest.mark.parametrize(
    ("costs", "limit", "most"),
    [
        ([1] * 20, 1, 1),
        ([0.3] * 20, 1, 0.9),
        ([0.1] * 40, 2, 2),
        ([0.1, 0.2] * 20, 2, 2),
        ([0.01] + [0.4] * 20, 1, 0.81),
        ([0] * 4 + [0.4] * 20, 1, 0.8),
    ],
)
def test_a_run_stops_before_the_limit_would_be_passed_and_not_long_before(project, costs, limit, most):
    code, spent = spend(project, costs, limit)
    assert code == 130
    assert most - max(costs) <= round(sum(spent), 9) <= most


def test_a_run_that_fits_its_limit_exactly_is_complete(project):
    assert spend(project, [0.25] * 4, 1) == (0, [0.25] * 4)


@pytest.mark.parametrize("at_once", [1, 3])
def test_only_attempts_that_are_under_way_together_can_pass_the_limit(project, at_once):
    code, spent = spend(project, [0.001] * 8 + [2] * 12, 1, "-j", at_once)
    assert code == 130
    assert 1 <= spent.count(2) <= at_once
