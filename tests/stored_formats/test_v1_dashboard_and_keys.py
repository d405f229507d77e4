import shutil
from pathlib import Path

import yaml

from holodeck.config.user_dirs import state_folder
from holodeck.server.auth.keys import Keys
from holodeck.server.auth.roles import Visitor
from holodeck.tiles.block import Dashboard
from holodeck.tiles.saved import read_saved

V1 = Path(__file__).parent / "v1"


def test_a_stored_dashboard_opens_whole():
    saved, stored = read_saved(V1 / "dashboard.yaml", Dashboard()), yaml.safe_load((V1 / "dashboard.yaml").read_bytes())
    assert not saved.is_behind
    assert (saved.by, saved.at, saved.dashboard.written()) == ("reviewer", stored["saved_at"], stored["dashboard"])


def test_stored_keys_open_what_they_did(tmp_path):
    state_folder(tmp_path).mkdir(parents=True)
    shutil.copy(V1 / "keys.json", state_folder(tmp_path))
    keys = Keys(tmp_path)
    assert keys.visitor("sample-team-key-0000") == Visitor(viewer_key="sample-team-key-0000")
    assert keys.visitor("sample-named-key-0000") == Visitor("user", "reviewer", viewer_key="sample-passed-on-key-0000")
    assert keys.visitor("sample-passed-on-key-0000").role == "viewer"
    assert (keys.shared("sample-share-key-0000").run, keys.shared("sample-ended-key-0000")) == ("run", None)
