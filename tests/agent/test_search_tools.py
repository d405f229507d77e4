import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holodeck.agent.search.chunks import split
from holodeck.agent.search.ranking import KeywordIndex, fused
from tests.support.documents import pdf
from tests.support.file_server import serving
from tests.support.project import case, free_port

MANUAL = "# Ferry\n## Fares\nA ticket costs nine crowns.\n```\n# not a heading\n```\n## Pets\nDogs travel free.\n"


def search(project, *queries, args=(), env=None, **tool):
    tool = {"name": "notes", "type": "vectorstore", "description": "d", "source": "docs", "top_k": 1, **tool}
    cases = [
        case(query, f"CALL notes_search {json.dumps({'query': query})}", expected_tools=["notes"]) for query in queries
    ]
    project.agent(*cases, metrics=None, tools=[tool])
    done = project.run("test", *args, env=env)
    assert done.code == 0, done.out + done.err
    return [result["retrieval_context"] for result in project.last_results().values()]


def embedded(model):
    texts = [text for request in model.requests if "embeddings" in request.path for text in request.body["input"]]
    model.requests.clear()
    return sorted(texts)


def test_every_kind_of_file_is_searched_and_what_is_found_is_the_context(project):
    files = {
        "a.md": "apples ripen",
        "deep/b.txt": "boats sink",
        "c.csv": "x,y\ncats,purr",
        "d.json": '{"dogs": "bark"}',
    }
    for name, text in {**files, "e.pdf": pdf("eels swim"), "f.png": "figs", ".git/g.md": "figs"}.items():
        project.write(f"docs/{name}", text)
    found = search(project, "apples", "boats", "cats", "dogs", "eels", "figs", min_similarity_score=0.2)
    assert found == [*([text] for text in files.values()), ["eels swim"], []]
    assert (
        project.last_results()["boats"]["agent_response"]
        == "Found 1 result(s):\n\n[1] Score: 0.71 | Source: docs/deep/b.txt\nboats sink"
    )


def test_only_what_changed_is_embedded_again_and_a_change_is_a_new_setup(project, model):
    project.write("docs/a.md", "apples")
    project.write("docs/b.md", "boats")
    search(project, "q")
    before = project.last_run()["metadata"]["setup_hash"]
    assert embedded(model) == ["apples", "boats", "q"]
    project.write("docs/b.md", "barges")
    search(project, "q")
    assert embedded(model) == ["barges", "q"]
    assert project.last_run()["metadata"]["setup_hash"] != before
    search(project, "q", args=["--force-ingest"])
    assert embedded(model) == ["apples", "barges", "q"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "p.csv",
            "\ufeffParts list\nID;Title;Text;Price\n007;Chain;oiled steel;1.10\n008;;;2\n009;Bell;loud brass;3\n",
        ),
        (
            "p.json",
            '[{"id": "007", "title": "Chain", "text": "oiled steel", "price": 1.10}, {"id": 9, "text": "loud brass"}]',
        ),
        (
            "p.jsonl",
            '{"id": "007", "title": "Chain", "text": "oiled steel", "price": 1.10}\n\n{"id": 9, "text": "loud brass"}\n',
        ),
    ],
)
def test_in_record_mode_each_row_is_one_entry(project, model, name, content):
    project.write(name, content.encode())
    found = search(project, "steel", source=name, vector_field=["title", "text"], id_field="id", meta_fields=["price"])
    assert found == [["Chain\noiled steel\nid: 007\nprice: 1.10"]]
    assert len(embedded(model)) == 3


@pytest.mark.parametrize(("mode", "is_embedded"), [("keyword", False), ("semantic", True), ("hybrid", True)])
def test_a_hierarchical_document_is_split_at_its_headings(project, model, mode, is_embedded):
    project.write("docs/m.md", MANUAL)
    found = search(
        project, "dogs", "ticket", type="hierarchical_document", search_mode=mode, contextual_embeddings=False
    )
    assert found == [
        ["Ferry > Pets\nDogs travel free."],
        ["Ferry > Fares\nA ticket costs nine crowns.\n```\n# not a heading\n```"],
    ]
    assert bool(embedded(model)) is is_embedded


def test_a_domain_makes_clauses_into_headings(project):
    project.write(
        "docs/c.txt", "ARTICLE I\n1.1 Rent is due monthly.\n1.2 Pets are banned.\nARTICLE II\n2.1 Notice is a week."
    )
    ((found,),) = search(
        project, "pets", type="hierarchical_document", search_mode="keyword", document_domain="legal_contract"
    )
    assert found == "ARTICLE I > 1.2 Pets are banned.\n1.2 Pets are banned."


def test_context_notes_are_written_once_and_embedded_but_not_shown(project, model):
    project.write("docs/m.md", "# Note\nSAY lighthouse")
    found = search(project, "q", type="hierarchical_document")
    assert found == [["Note\nSAY lighthouse"]]
    assert any(text.endswith("\n\nNote\nSAY lighthouse") for text in embedded(model))
    search(project, "q", type="hierarchical_document")
    assert not any("passage" in str(request.body) for request in model.requests)


def test_a_context_note_has_room_for_thinking_and_an_empty_one_is_not_kept(project, model):
    project.write("docs/m.md", "# Note\nA lighthouse.")
    empty = {"text": json.dumps({"choices": [{"message": {"content": ""}, "finish_reason": "length"}]})}
    model.gate = lambda body: empty if "passage" in str(body) else None
    tool = {"name": "notes", "type": "hierarchical_document", "description": "d", "source": "docs"}
    project.agent(case("a", "a", "a"), tools=[tool])
    assert project.run("test").code == 3
    assert "empty context note" in project.last_results()["a"]["errors"][0]
    assert (model.requests[0].body["max_tokens"] >= 4000, embedded(model)) == (True, [])
    model.gate = None
    assert project.run("test").code == 0
    assert any("passage" in str(request.body) for request in model.requests)


def test_a_users_own_store_is_never_touched_and_the_run_says_so(project):
    project.write("docs/a.md", "apples")
    with serving(lambda _: "") as (origin, requests):
        search(project, "apples", database={"provider": "qdrant", "connection_string": origin})
    assert requests == []
    assert "neither read nor written" in project.last_run()["metadata"]["notes"][0]


def test_a_source_may_be_on_the_web_or_in_cloud_storage(project):
    date = "Thu, 01 Jan 2026 00:00:00 GMT"

    def reply(request):
        if "list-type" in request.path:
            assert "prefix=docs%2F" in request.path  # Or it would match docs-old too.
            about = "<Size>6</Size><LastModified>2026-01-01T00:00:00Z</LastModified>"
            keys = f"<Contents><Key>docs/a.md</Key>{about}</Contents>"
            return f"<ListBucketResult><IsTruncated>false</IsTruncated>{keys}</ListBucketResult>"
        if "comp=list" in request.path:
            about = f"<Last-Modified>{date}</Last-Modified><Content-Length>6</Content-Length><Content-Type/>"
            blobs = f"<Blobs><Blob><Name>docs/a.md</Name><Properties>{about}</Properties></Blob></Blobs>"
            return 200, {"Content-Type": "application/xml"}, f"<EnumerationResults>{blobs}</EnumerationResults>"
        return 200, {"ETag": "1", "Last-Modified": date}, "apples"

    with serving(reply) as (origin, requests):
        variables = {
            "HOLODECK_HTTP_AUTH_HEADER": "Bearer t",
            "AWS_ENDPOINT_URL": origin,
            "AWS_ACCESS_KEY_ID": "a",
            "AWS_SECRET_ACCESS_KEY": "b",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AZURE_STORAGE_CONNECTION_STRING": f"BlobEndpoint={origin}/acct;AccountName=acct;AccountKey=YQ==",
        }
        for source in (f"{origin}/a.md", "s3://bucket/docs", "az://container/docs"):
            assert search(project, "apples", source=source, env=variables, top_k=5) == [["apples"]]
    assert requests[0].headers["authorization"] == "Bearer t"


def test_when_embedding_fails_no_case_is_run_without_its_index(project, model):
    project.write("docs/a.md", "apples")
    down = {"provider": "openai_compatible", "name": "e", "endpoint": f"http://127.0.0.1:{free_port()}/v1"}
    tool = {"name": "notes", "type": "vectorstore", "description": "d", "source": "docs"}
    project.agent(case("a", "a", "a"), tools=[tool], embedding_provider=down)
    done = project.run("test")
    assert (done.code, model.requests) == (3, [])
    assert "could not index docs" in done.out


@given(st.text("ab .\n", max_size=300), st.integers(4, 60), st.integers(0, 80))
def test_splitting_loses_no_text_and_keeps_to_the_size(text, size, overlap):
    assert all(len(piece) <= size for piece in split(text, size, overlap))
    assert "".join("".join(split(text, size, 0)).split()) == "".join(text.split())


def test_keyword_search_takes_any_script_and_any_query():
    index = KeywordIndex(["boats are sinking", "末班渡轮十点开船", "नाव दस बजे", "other words"])
    assert [index.search(query, 5)[0][0] for query in ('sink" OR (x NEAR', "渡轮", "नाव")] == [0, 1, 2]
    assert index.search('"', 5) == []


def test_fused_rankings_weigh_each_place_by_its_reciprocal_rank():
    ranked = fused([([(0, 1), (1, 1)], 0.5), ([(1, 1)], 0.3)], k=60)
    assert ranked == [(1, pytest.approx((0.5 / 62 + 0.3 / 61) / (0.8 / 61))), (0, pytest.approx(0.5 / 0.8))]


def test_the_rag_example_runs_on_the_embedded_model_and_embeddings(project, small_model):
    project.run("init", "--example", "rag")
    done = project.run("test")
    assert done.code in (0, 1), done.out + done.err
    results = project.last_results().values()
    assert all(result["ground_truth"] in result["retrieval_context"][0] for result in results)
    assert sum(result["passed"] for result in results) >= 5
    assert project.last_run()["report"]["summary"]["metrics_evaluated"]["similarity"] == 6


def test_a_querys_embedding_is_in_the_attempts_cost_and_the_run_says_what_indexing_cost(project, model):
    project.write("docs/a.md", "apples")
    tool = {"name": "notes", "type": "vectorstore", "description": "d", "source": "docs", "search_first": True}
    account = {"provider": "openai_compatible", "name": "vectors", "endpoint": project.model_url}
    project.agent(
        case("a", "apples"),
        metrics=None,
        tools=[tool | {"embedding_model": "vectors"}],
        embedding_provider=account | {"price": {"input": 1000, "output": 0}},
        price={"input": 1000, "output": 0},
    )
    assert "Indexing docs cost $0.005000" in project.run("test").err
    assert project.last_results()["a"]["cost"] == pytest.approx(0.025)
