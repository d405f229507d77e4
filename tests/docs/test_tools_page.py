from tests.support.manual import assert_shows, example
from tests.support.model_server import Said, write_responses
from tests.support.sessions import Session


def test_a_wrong_argument_is_reported_as_the_page_shows(project, model):
    project.write("tools.py", example("tools.md", "def check_stock").text)
    project.write("agent.yaml", example("tools.md", "name: bike shop").text)
    call = Said(call=("check_stock", '{"part": "chains"}'))
    model.scripts["How many chains do you have?"] = [lambda reply: reply.update(write_responses(call, reply))]
    done = Session(project).run("holodeck test")
    assert_shows(example("tools.md", "part was").text, done.out)
