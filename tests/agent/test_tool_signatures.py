import json

from tests.support.project import case

SOURCE = """
    from __future__ import annotations
    import datetime, enum
    from typing import Annotated, NotRequired, TypedDict
    from pydantic import BaseModel, Field

    class Cabin(enum.Enum):
        ECONOMY = "economy"
        BUSINESS = "business"

    class Leg(TypedDict):
        flight: str
        seat: NotRequired[int]

    class Passenger(BaseModel):
        name: str
        born: datetime.date

    class Client: ...

    def book(who: Passenger, /, legs: list[Leg], cabin: Cabin, tags: set[str], schema: tuple[int, int],
             bags: Annotated[int, Field(ge=0, description="Checked bags")] = 1, client: Client | None = None):
        return [who.born.year, legs, cabin.name, type(tags).__name__, schema, bags]
"""
GOOD = {
    "who": {"name": "Ann", "born": "1990-01-02"},
    "legs": [{"flight": 17}],
    "cabin": "business",
    "tags": ["a"],
    "schema": [1, 2],
}


def test_pydantic_gives_a_tool_its_schema_and_its_values(project, model):
    calls = {"good": GOOD, "bad": GOOD | {"cabin": "first", "bags": -1}, "extra": GOOD | {"client": "x"}}
    cases = [case(name, f"CALL book {json.dumps(args)}") for name, args in calls.items()]
    project.agent(*cases, metrics=None, tools=[project.function_tool("book", SOURCE)])
    assert project.run("test").code == 0
    schema = model.requests[0].body["tools"][0]["function"]["parameters"]
    assert (schema["required"], list(schema["properties"])) == (list(GOOD), [*GOOD, "bags"])
    assert schema["$defs"]["Cabin"]["enum"] == ["economy", "business"]
    assert (schema["$defs"]["Leg"]["required"], schema["$defs"]["Passenger"]["type"]) == (["flight"], "object")
    assert (schema["properties"]["tags"]["type"], schema["properties"]["bags"]["description"]) == (
        "array",
        "Checked bags",
    )
    good, bad, extra = (result["tool_invocations"][0] for result in project.last_results().values())
    assert (good["args"], good["result"]) == (GOOD, "[1990, [{'flight': '17'}], 'BUSINESS', 'set', (1, 2), 1]")
    assert (bad["ran"], extra["ran"]) == (False, False)
    assert "cabin: Input should be 'economy' or 'business'; bags: Input should be greater" in bad["error"]


def test_a_parameter_that_no_model_can_give_is_refused_at_load(project, model):
    tool = project.function_tool("f", "import socket\ndef f(link: socket.socket): ...")
    project.agent(case("a", "hi", "hi"), tools=[tool])
    done = project.run("test")
    assert (done.code, "the parameter 'link'" in done.err, model.requests) == (2, True, [])


def test_null_for_an_argument_that_takes_none_gives_its_default(project):
    source = "def find(limit: int = 5, city: str | None = 'Rome'): return [limit, city]"
    asked = case("a", 'CALL find {"limit": null, "city": null}', "[5, None]")
    project.agent(asked, tools=[project.function_tool("find", source)])
    assert project.run("test").code == 0
