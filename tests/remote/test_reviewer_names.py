"""A change in the owner's default name must not turn their reviews into someone else's."""

import pytest

from holodeck.api.project import Project
from holodeck.runs.reviews import Review
from holodeck.server.auth.roles import Visitor
from holodeck.server.reviews import default_reviewer
from tests.support.git import git


@pytest.mark.parametrize(
    ("reviewers", "variables", "expected"),
    [
        (["ben"], {}, "Ana Lee"),
        (["ben", "ana"], {}, "ana"),
        (["ana"], {"HOLODECK_STORE": "../store"}, "ana"),
        (["ana"], {"HOLODECK_USER": "cy"}, "cy"),
        (["ana", "Ana Lee"], {}, "Ana Lee"),
        (["ana-3f9a2c"], {}, "ana-3f9a2c"),
        (["ana-3f9a2c"], {"HOLODECK_STORE": "../store"}, "Ana Lee"),
    ],
)
def test_the_owner_keeps_the_name_on_their_earlier_reviews(project, monkeypatch, reviewers, variables, expected):
    for name, value in {"LOGNAME": "ana", "HOLODECK_USER": "", "GITHUB_ACTOR": "", **variables}.items():
        monkeypatch.setenv(name, value)
    project.steered("p")
    git(project.folder, "init")
    git(project.folder, "config", "user.name", "Ana Lee")
    agent = Project.open(project.folder)
    for reviewer in reviewers:
        agent.reviews.save(Review(run="run", case="c0", reviewer=reviewer, answers={"good": True}))
    assert default_reviewer(agent, Visitor("admin", "owner", is_owner=True)) == expected
    assert default_reviewer(agent, Visitor("user", "guest")) == "guest"
