"""Pushing and pulling, on a folder. What depends on S3 itself is in test_s3.py."""

import gzip
import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

import holodeck
from holodeck.api.follower import Follower
from holodeck.api.project import Project
from holodeck.api.shared_history import store_of
from holodeck.api.store_status import read_status
from holodeck.remote.bucket import Bucket
from holodeck.remote.catalog import Catalog
from holodeck.remote.entry_checksum import entry_checksum
from holodeck.remote.local_runs import LocalRuns, checksum
from holodeck.remote.stored_runs import StoredRuns
from holodeck.runs import index, store
from holodeck.runs.blame import Blame, Culprit, Edit, blame_file, save_blame
from holodeck.runs.indexing import entry_of
from holodeck.runs.reviews import Review
from tests.stored_formats.test_v1 import V1
from tests.support.histories import results, write_run

pytestmark = pytest.mark.usefixtures("folder_store")

DRAWS = """
from holodeck import h
def answer(message, prompt):
    h.file("sketch", b"drawing " + message.encode())
    return "the answer is yes"
"""


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def review(project, run, reviewer, answer, **more):
    made = Review(run=run, case="case 0", reviewer=reviewer, answers={"good": answer}, **more)
    Project.open(project.folder).reviews.save(made)


def reviews(project):
    found = Project.open(project.folder).reviews.files().values()
    return sorted((each.run, each.reviewer, each.answers["good"]) for each in found)


def sync(*projects):
    for step in (holodeck.push, holodeck.pull):
        for project in projects:
            step(project.folder)


def test_runs_and_their_files_arrive_whole_and_only_when_asked(clone, folder_store):
    ana, ben = clone("ana"), clone("ben")
    ana.write("app.py", DRAWS)
    first = holodeck.evaluate(ana.folder)
    assert not folder_store.exists()
    second = holodeck.evaluate(ana.folder, push=True)
    assert holodeck.pull(ben.folder).runs == [first.id, second.id]
    assert tree(ben.results) == tree(ana.results)
    assert len(tree(ben.results)) == 2 * 5
    before = tree(folder_store)
    assert [step(each.folder).runs for step in (holodeck.push, holodeck.pull) for each in (ana, ben)] == [[]] * 4
    assert tree(folder_store) == before


def test_the_store_is_in_no_snapshot_and_no_hash(clone, monkeypatch):
    monkeypatch.delenv("HOLODECK_STORE")
    monkeypatch.setenv("TEAM", "our-private-name")
    plain = holodeck.evaluate(clone("plain").folder)
    shared = clone("shared", store="../${TEAM}")
    stored = holodeck.evaluate(shared.folder, push=True)
    assert (shared.folder.parent / "our-private-name" / "helper" / "runs").is_dir()
    assert stored.run.metadata.setup_hash == plain.run.metadata.setup_hash
    assert (
        "our-private-name" not in stored.path.read_text()
        and "store" not in shared.last_run()["metadata"]["agent_config"]
    )
    monkeypatch.setenv("HOLODECK_STORE", "none")
    with pytest.raises(holodeck.ConfigError, match="has no store"):
        holodeck.evaluate(shared.folder, push=True)
    assert len(shared.run_files()) == 1


def test_an_agent_without_a_file_has_a_store_too(tmp_path, monkeypatch):
    monkeypatch.delenv("HOLODECK_STORE")
    for name in "ab":
        (tmp_path / name).mkdir()
    agent = {"name": "echo", "target": lambda message: message, "cases": [{"input": "a"}], "store": tmp_path / "s"}
    made = holodeck.evaluate(**agent, folder=tmp_path / "a", push=True)
    monkeypatch.setenv("HOLODECK_STORE", str(tmp_path / "s"))
    assert holodeck.pull(tmp_path / "b", name="echo").runs == [made.id]


@pytest.mark.parametrize(
    "address",
    ["s3://key:hunter2@bucket/x", "az://c/x?sig=hunter2", "https://hunter2.example/x", "s3:/b", "s3://", "gs://b/../x"],
)
def test_a_mistaken_address_is_refused_without_being_quoted(clone, monkeypatch, address):
    monkeypatch.setenv("HOLODECK_STORE", address)
    with pytest.raises(holodeck.ConfigError, match="HOLODECK_STORE: ") as refusal:
        holodeck.push(clone("ana").folder)
    assert "hunter2" not in str(refusal.value)


def test_everyones_reviews_merge_and_each_persons_latest_holds(clone, folder_store):
    ana, ben = clone("ana"), clone("ben")
    run = write_run(ana.results, results("pf")).stem
    sync(ana, ben)
    review(ana, run, "Ana", True)
    review(ben, run, "Ben", False)
    sync(ana, ben)
    assert reviews(ana) == reviews(ben) == [(run, "Ana", True), (run, "Ben", False)]
    before = tree(folder_store)
    review(ben, run, "Ana", False)  # From her other machine.
    holodeck.pull(ben.folder)
    sync(ben, ana)
    assert reviews(ana) == reviews(ben) == [(run, "Ana", False), (run, "Ben", False)]
    assert before.items() < tree(folder_store).items()


@pytest.mark.parametrize("is_readable", [True, False])
def test_a_pull_keeps_a_review_until_it_is_pushed(clone, folder_store, caplog, is_readable):
    desk, laptop = clone("desk"), clone("laptop")
    review(laptop, "r", "Ana", True, note="Written on the train")
    (path,) = laptop.folder.glob(".holodeck/helper/reviews/*")
    if not is_readable:
        path.write_text(f"<<<<<<< HEAD\n{path.read_text()}")
    review(desk, "r", "Ana", False, saved_at=(datetime.now(UTC) + timedelta(seconds=1)).isoformat())
    holodeck.push(desk.folder)
    assert holodeck.pull(laptop.folder).reviews == 0
    assert "on the train" in path.read_text() and "has not been pushed" in caplog.text
    if is_readable:
        sync(laptop)
        assert reviews(laptop) == [("r", "Ana", False)]
        assert any(b"on the train" in content for content in tree(folder_store).values())


def test_a_review_from_a_wrong_clock_does_not_undo_later_ones(clone):
    ana, ben = clone("ana"), clone("ben")
    review(ana, "r", "Ana", True, saved_at=(datetime.now(UTC) + timedelta(days=9)).isoformat())
    sync(ana, ben)
    review(ben, "r", "Ana", False, saved_at=(datetime.now(UTC) + timedelta(seconds=1)).isoformat())
    holodeck.pull(ben.folder)
    sync(ben, ana)
    assert reviews(ana) == reviews(ben) == [("r", "Ana", False)]


def test_a_comparison_fetches_its_two_runs_and_what_blame_found(clone):
    ana, ben = clone("ana"), clone("ben")
    paths = [write_run(ana.results, results(outcomes), hour=hour) for hour, outcomes in enumerate(["pp", "pp", "pf"])]
    found = Blame(culprits=[Culprit(edits=[Edit(kind="removed", old="Be polite.")], cases=["case 1"])])
    save_blame(found, blame_file(ana.folder, *Project.open(ana.folder).history().runs[1:]))
    assert holodeck.push(ana.folder).blame_results == 1
    compared = holodeck.compare(agent=ben.folder)
    assert compared.to_dict() == holodeck.compare(agent=ana.folder).to_dict()
    assert "Be polite." in str(compared)
    assert [path.name for path in ben.run_files()] == [path.name for path in paths[1:]]


@pytest.mark.parametrize("first_step", [holodeck.push, holodeck.pull])
def test_two_runs_with_one_name_get_the_same_ids_everywhere(clone, first_step):
    ana, ben, cy = clone("ana"), clone("ben"), clone("cy")
    name = write_run(ana.results, results("pp")).stem
    bens = write_run(ben.results, results("ff")).read_bytes()
    heir = write_run(ben.results, results("pf"), hour=1)
    rescored = json.loads(heir.read_bytes())
    rescored["metadata"] |= {"supersedes": [name], "rescored_from": name}
    heir.write_text(json.dumps(rescored))
    review(ana, name, "Ana", True)
    review(ben, name, "Ben", False)
    holodeck.push(ana.folder)
    other = f"{name}-{checksum(bens)[:8]}"
    assert first_step(ben.folder).renamed == {name: other}
    sync(ana, ben, cy)
    for each in (ana, ben, cy):
        runs = {run.id: (run.tally.passed, run.supersedes) for run in Project.open(each.folder).history().runs}
        assert runs == {name: (2, []), other: (0, []), heir.stem: (1, [other])}
        assert reviews(each) == [(name, "Ana", True), (other, "Ben", False)]


def test_a_copy_is_the_same_run_and_an_odd_name_is_made_portable(clone):
    ana, ben = clone("ana"), clone("ben")
    path = write_run(ana.results, results("pp"))
    shutil.copy(path, ana.results / "baseline.json")
    ben.write(f"results/helper/{path.name}", b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    write_run(ana.results, results("pf"), hour=1).rename(ana.results / "größe #1?.json")
    ana.write("results/helper/notes.json", "{}")
    pushed = holodeck.push(ana.folder)
    assert pushed.runs == [path.stem, pushed.renamed["größe #1?"]]
    assert (holodeck.pull(ben.folder).runs, holodeck.push(ben.folder).runs) == (pushed.runs[1:], [])


def planted(folder, name, content):
    path = folder / name.format(checksum(content))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("damage", ["cut short", "no run", "too large", "changed file"])
def test_a_damaged_run_is_named_and_no_gate_passes_but_the_rest_is_pulled(clone, folder_store, monkeypatch, damage):
    ana, ben = clone("ana"), clone("ben")
    good = holodeck.evaluate(ana.folder)
    ana.write("app.py", DRAWS)
    last = holodeck.evaluate(ana.folder, push=True)
    (stored,) = folder_store.glob(f"helper/runs/*/{last.id}.*")
    if damage == "cut short":
        stored.write_bytes(stored.read_bytes()[:-50])
    elif damage == "no run":
        stored.unlink()
        stored = planted(stored.parent, f"{last.id}.{{0}}.{{0}}.json", b"[" * 5000)
    elif damage == "too large":
        monkeypatch.setattr(store, "MAX_FILE_BYTES", good.path.stat().st_size + 10)
    else:
        stored = min(folder_store.glob("helper/files/*"))
        stored.write_bytes(b"something else")
    with pytest.raises(holodeck.StoreError, match=stored.name):
        holodeck.evaluate(ben.folder, baseline="previous")
    with pytest.raises(holodeck.StoreError, match=stored.name):
        holodeck.pull(ben.folder)
    assert [path.stem for path in ben.run_files()] == [good.id]


def test_nothing_in_a_store_decides_where_a_file_is_written(clone, folder_store, tmp_path):
    ana, ben = clone("ana"), clone("ben")
    climbing = [{"name": "x", "kind": "file", "file": "../../../agent.yaml"}]
    content = write_run(tmp_path / "made", [{**results("p")[0], "outputs": climbing}]).read_bytes()
    for name in ("..", ".hidden", "..\\..\\up", "C:x", "%2e%2e%2fup", "fine"):
        planted(folder_store / "helper/runs/named", f"{name}.{{0}}.{{0}}.json", content + b" " * len(name))
    planted(folder_store / "helper", "agent.yaml", b"name: other")
    review(ana, "r", "Ana", True)
    (own,) = ana.folder.glob(".holodeck/helper/reviews/*")
    forged = own.read_bytes().replace(b"Ana", b"Eve")
    planted(folder_store / "helper/reviews", f"{own.stem}.{'1' * 13}.{{}}.json", forged)
    before = tree(ben.folder)
    with pytest.raises(holodeck.StoreError, match="does not hold what its name says"):
        holodeck.pull(ben.folder)
    assert tree(ben.folder) == before | {"results/helper/fine.json": content + b" " * 4}


@pytest.mark.parametrize("catalog", ["whole", "gone", "damaged", "wrong"])
def test_a_baseline_from_the_store_is_the_one_that_a_full_pull_gives(clone, folder_store, catalog):
    ana = clone("ana")
    made = []
    for version, patterns in [("v1", "ppfp"), ("v1", "pppp"), ("v2", "pppb"), ("v2", "ffpp"), ("v3", "ffpp")]:
        ana.steered(patterns, version=version)
        made.append(holodeck.evaluate(ana.folder, push=True))
    for pack in list(folder_store.glob("helper/catalog/*")):
        content = pack.read_bytes()
        pack.write_bytes(content[:-9] if catalog == "damaged" else content)
        if catalog == "gone":
            pack.unlink()
        if catalog == "wrong":  # It calls the last run accepted.
            before, _, after = gzip.decompress(content).rpartition(b'"label":null')
            if made[-1].id.encode() in before:
                pack.unlink()
                planted(pack.parent, pack.name[:-35] + "{}.gz", gzip.compress(before + b'"label":"accepted"' + after))

    def gate(project, name):
        result = holodeck.evaluate(project.folder, baseline=name, confirm=False)
        result.path.unlink()
        comparison = result.verdict.comparison
        return result.passed, [run.id for run in comparison.base.runs], comparison.regressed

    full = clone("full", "pppf")
    holodeck.pull(full.folder)
    assert gate(full, "previous") == (False, [made[2].id], ["c3"])  # Its verdict on c3 comes from the run before it.
    for number, name in enumerate(["previous", "latest", "v1", made[0].id]):
        fresh = clone(f"fresh-{number}", "pppf")
        chosen = gate(fresh, name)
        assert chosen == gate(full, name)
        assert catalog == "wrong" or [path.stem for path in fresh.run_files()] == chosen[1]


@pytest.mark.parametrize("content", [b"no gzip", gzip.compress(b" " * 10**6)], ids=["damaged", "too large"])
def test_a_pack_that_claims_every_run_does_not_change_the_baseline(clone, folder_store, monkeypatch, content):
    monkeypatch.setattr("holodeck.remote.catalog._MOST_UNPACKED_BYTES", 10**5)
    pushed = holodeck.evaluate(clone("ana").folder, push=True)
    planted(folder_store / "helper/catalog", f"{'0' * 13}.{index.LAYOUT}.999999999.{{}}.gz", content)
    entries = Catalog(Bucket(store_of(Project.open(pushed.path.parents[2]))), "helper").load()
    assert len(entries) == (content == b"no gzip")
    gated = holodeck.evaluate(clone("ben", "pppf").folder, baseline="previous", confirm=False)
    assert (gated.passed, gated.verdict.comparison.base.name) == (False, pushed.id)


@pytest.mark.parametrize(
    ("position", "change"),
    [
        (-1, {"subset": True}),
        (-1, {"passed_gate": False}),
        (-1, {"git_branch": "other", "git_default_branch": "main"}),
        (-1, {"agent_name": "other"}),
        (-1, {"created_at": "2020-01-01T00:00:00Z"}),
        (-1, {"encoded_outcomes": "fffp"}),
        (-1, {"created_at": "2026-01-01T00:00:00"}),
        (-1, {"encoded_outcomes": "p"}),
        (0, {"supersedes": ["LAST"]}),
    ],
)
def test_a_wrong_entry_cannot_hide_the_baseline_and_the_next_push_replaces_it(clone, folder_store, position, change):
    ana = clone("ana", "pppf")
    holodeck.evaluate(ana.folder)
    ana.steered("pppp", version="v2")
    last = holodeck.evaluate(ana.folder, push=True)
    (path,) = folder_store.glob("helper/catalog/*")
    pack = json.loads(gzip.decompress(path.read_bytes()))
    pack["rows"][position]["head"] |= change
    path.unlink()
    planted(path.parent, path.name[:-35] + "{}.gz", gzip.compress(json.dumps(pack).replace("LAST", last.id).encode()))
    ben = clone("ben", "pppf")
    gated = holodeck.evaluate(ben.folder, baseline="previous", confirm=False)
    assert (gated.passed, gated.verdict.comparison.base.name) == (False, last.id)
    holodeck.push(ana.folder)
    runs = StoredRuns(Bucket(store_of(Project.open(ana.folder))), LocalRuns(Project.open(ana.folder).index, "helper"))
    entries = Catalog(runs.bucket, "helper").load()
    assert [run.is_described_by(entries[run.checksum]) for run in runs.listing().values()] == [True, True]


def test_a_run_that_another_version_describes_otherwise_is_one_run_and_still_a_baseline(clone, folder_store):
    ana, ben = clone("ana", "pppp"), clone("ben", "pppf")
    pushed = holodeck.evaluate(ana.folder, push=True)
    (path,) = folder_store.glob("helper/runs/*/*")
    path.rename(path.with_name(f"{path.name[:-37]}{'0' * 32}.json"))
    before = tree(folder_store)
    assert [holodeck.push(each.folder).runs for each in (ana, ben)] == [[], []]
    assert holodeck.pull(ana.folder).runs == []
    assert tree(folder_store) == before
    gated = holodeck.evaluate(ben.folder, baseline="previous", confirm=False)
    assert (gated.passed, gated.verdict.comparison.base.name) == (False, pushed.id)


def test_the_checksum_of_an_entry_stays_as_it_is_in_the_keys_of_stored_runs():
    """If a new field of RunEntry changes it, and no baseline is chosen by that field, leave the field out of it."""
    assert entry_checksum(entry_of("any", store.read_run(V1 / "run.json"))) == "a4c75000dde6da29d8341968c93fc997"


def test_imported_runs_are_pulled_by_name_into_an_empty_folder(project, tmp_path):
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    project.folder.mkdir(exist_ok=True)
    for passed in (True, False):
        log = project.write("log.jsonl", json.dumps({"name": "hi", "passed": passed, "messages": turns}))
        project.run("import", log, "--name", "logged")
    assert "Pushed 2 runs" in project.run("test", "push").out
    (tmp_path / "empty").mkdir()
    assert "has no runs of this agent" in project.run("test", "pull", tmp_path / "empty", "--name", "loged").out
    assert "Pulled 2 runs" in project.run("test", "pull", tmp_path / "empty", "--name", "logged").out
    assert tree(tmp_path / "empty" / "results") == tree(project.folder / "results")
    compared = project.run("test", "compare", "previous", "latest", "--format", "markdown").out
    assert "An imported run does not record the agent's code" in compared


def test_a_run_file_of_0_7_1_that_holds_a_secret_is_not_pushed(clone, folder_store, caplog):
    ana = clone("ana")
    clean, in_snapshot = (write_run(ana.results, results("p"), hour=hour) for hour in (0, 1))
    document = json.loads(in_snapshot.read_text())
    document["metadata"]["agent_config"]["model"]["endpoint"] = "https://me:made-up-9f8e7d6c@models.example/v1"
    in_snapshot.write_text(json.dumps(document))
    in_arguments = write_run(ana.results, results("p"), hour=2, cli_args=["test", "--api-key=made-up-9f8e7d6c"])
    done = holodeck.push(ana.folder)
    assert (len(done.runs), len(done.withheld)) == (1, 2)
    assert done.runs[0].startswith(clean.stem[:13])
    assert done.withheld[-1].startswith(in_arguments.stem[:13])
    assert "Not pushed: 2 of the runs" in caplog.text
    assert not any(b"9f8e7d6c" in content for content in tree(folder_store).values())


def test_shards_meet_in_the_store_and_a_retried_one_counts_once(clone):
    holodeck.evaluate(clone("earlier").folder, push=True)
    for number, (shard, patterns) in enumerate([("1/2", "pppp"), ("2/2", "ffff"), ("2/2", "pppf")]):
        last = holodeck.evaluate(clone(f"job-{number}", patterns).folder, shard=shard, push=True)
    merging = clone("merge")
    done = merging.run("test", "merge", "--baseline", "previous", "--push")
    assert (done.code, "Pushed 1 run" in done.out) == (1, True), done.err
    assert list(merging.outcomes().values()) == ["passed", "passed", "passed", "failed"]
    alone = clone("alone").run("test", "merge", last.id)
    assert (alone.code, "missing shard 1/2" in alone.err) == (2, True)


def test_a_follower_outlives_an_outage_and_says_so_once(clone, folder_store, caplog):
    ana, ben = clone("ana"), clone("ben")
    project = Project.open(ben.folder)
    follower = Follower(project, store_of(project))
    write_run(ben.results, results("ff"), hour=9)
    for _ in range(3):
        follower.step()
    assert caplog.text.count("there is no such folder") == 1
    assert read_status(project) == "down"
    for hour in (5, 1):
        write_run(ana.results, results("pp"), hour=hour)
        holodeck.push(ana.folder)
        assert (follower.step(seconds=0), read_status(project)) == (False, "loading")
        assert (follower.step(), read_status(project)) == (True, None)
    assert (len(ben.run_files()), len(list(folder_store.glob("helper/runs/*/*")))) == (3, 2)


def test_a_new_follower_begins_with_the_newest_runs(clone, monkeypatch):
    monkeypatch.setattr("holodeck.api.follower._FIRST_RUNS", 2)
    ana, ben = clone("ana"), clone("ben")
    names = [write_run(ana.results, results("pp"), hour=24 * day).name for day in (0, 70, 71, 140)]
    holodeck.push(ana.folder)
    project = Project.open(ben.folder)
    follower = Follower(project, store_of(project))
    follower.begin()
    assert [path.name for path in ben.run_files()] == names[2:]
    follower.step()
    assert [path.name for path in ben.run_files()] == names


def test_retests_find_their_baseline_in_the_store(clone):
    holodeck.evaluate(clone("ana").folder, push=True)
    ben = clone("ben", "pppf")
    holodeck.evaluate(ben.folder)
    assert holodeck.confirm(agent=ben.folder).verdict.comparison.confirmed == ["c3"]
