from hypothesis import given
from hypothesis import strategies as st

from holodeck import Agent
from holodeck.runs.identity import case_hashes, case_ids, setup_hash


def agent(judge="judge", **case):
    evaluations = {"model": {"provider": "openai", "name": judge}, "metrics": [{"metric": "fluency"}]}
    setup = {"name": "helper", "model": {"provider": "openai", "name": "small"}, "instructions": {"inline": "Help."}}
    return Agent.model_validate(setup | {"evaluations": evaluations, "test_cases": [{"input": "ask", **case}]})


def test_another_judge_edits_a_case_but_another_name_section_or_tag_does_not():
    before = case_hashes(agent(), {})
    assert case_hashes(agent(judge="stricter"), {}) != before
    assert case_hashes(agent(name="a", section="Billing", tags=["new"], must_pass=True), {}) == before


def test_another_param_is_another_setup_but_another_label_on_the_prompt_is_not():
    def with_params(**params):
        return setup_hash(agent(), "the same body", {"tone": "brief", "prompt_version": "v1"} | params, {})

    assert with_params(prompt_version="v2") == with_params() != with_params(tone="warm")


@given(
    st.lists(st.tuples(st.sampled_from([None, "a", "b"]), st.sampled_from(["x", "y", "z" * 60]), st.sampled_from("12")))
)
def test_case_ids_are_unique_and_survive_reordering(cases):
    ids = case_ids(cases)
    assert len(set(ids)) == len(cases)
    assert set(zip(cases, ids, strict=True)) == set(zip(cases[::-1], case_ids(cases[::-1]), strict=True))
