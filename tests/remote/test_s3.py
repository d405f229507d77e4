"""Against a real S3 server."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest

import holodeck
from holodeck.remote import bucket as bucket_module
from tests.remote.test_transfers import DRAWS, tree
from tests.support.file_server import serving
from tests.support.histories import results, write_run
from tests.support.project import free_port
from tests.support.s3 import BUCKET, KEY, SECRET, Proxy

pytestmark = pytest.mark.xdist_group("s3")


def test_eight_jobs_push_at_once_and_every_run_is_kept(clone, bucket):
    jobs = [clone(f"job-{number}") for number in range(8)]
    for number, job in enumerate(jobs):  # The first two have one name.
        write_run(job.results, results("p" * (number + 1)), hour=max(number, 1))
    with ThreadPoolExecutor(8) as pool:
        pushed = list(pool.map(holodeck.push, (job.folder for job in jobs)))
    assert sum(len(each.renamed) for each in pushed) == 1
    for job in jobs:
        holodeck.pull(job.folder)
        assert tree(job.results) == tree(jobs[0].results)
    assert sorted(len(run.report.results) for run in holodeck.load_runs(jobs[0].folder)) == list(range(1, 9))


def test_a_killed_push_or_pull_shows_no_part_of_a_run_and_the_next_finishes_it(clone, bucket, s3):
    ana, ben = clone("ana"), clone("ben")
    ana.write("app.py", DRAWS)
    holodeck.evaluate(ana.folder)

    def kill_at_the_third_file(project, command):
        with Proxy(s3) as proxy:
            proxy.hold = lambda _: sum("/files/" in request for request in proxy.requests) == 3
            process = project.start("test", command, env={"AWS_ENDPOINT_URL": proxy.url})
            assert proxy.is_holding.wait(60)
            process.kill()
            process.communicate()

    kill_at_the_third_file(ana, "push")
    left = s3.objects(bucket)
    assert (len(left), holodeck.pull(ben.folder).runs) == (3, [])
    assert ana.run("test", "push").out == f"Pushed 1 run to {bucket}.\n"
    assert left.items() < s3.objects(bucket).items()
    kill_at_the_third_file(ben, "pull")
    assert (len(tree(ben.results)), ben.run_files()) == (2, [])
    assert ben.run("test", "pull").out == f"Pulled 1 run from {bucket}.\n"
    assert tree(ben.results) == tree(ana.results)


def test_with_wrong_keys_the_run_is_saved_the_push_fails_and_no_gate_passes(clone, bucket):
    ana = clone("ana")
    wrong = {"AWS_SECRET_ACCESS_KEY": "another-made-up-secret"}
    done = ana.run("test", "--push", env=wrong)
    assert (done.code, len(ana.run_files()), len(done.err.splitlines())) == (3, 1, 1)
    assert "refused the credentials" in done.err and "holodeck test push" in done.err
    gated = ana.run("test", "--baseline", "previous", env=wrong)  # Although there is a run here to compare with.
    assert (gated.code, len(ana.run_files()), "refused the credentials" in gated.err) == (3, 1, True)


def test_a_server_that_is_down_and_a_missing_bucket_are_told_apart(clone, bucket, monkeypatch):
    monkeypatch.setitem(bucket_module._RETRIES, "max_retries", 0)
    monkeypatch.setenv("HOLODECK_STORE", "s3://no-such-bucket/x")
    with pytest.raises(holodeck.StoreError, match="no such bucket"):
        holodeck.pull(clone("ana").folder)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "127.0.0.1:9")
    with pytest.raises(holodeck.StoreError, match="starts with https://"):
        holodeck.pull(clone("ana").folder)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(holodeck.StoreError, match="cannot be reached"):
        holodeck.evaluate(clone("ben").folder, push=True)


def test_more_than_a_page_of_runs_takes_few_requests_to_choose_among(clone, bucket, s3, monkeypatch):
    ana, ben = clone("ana"), clone("ben")
    paths = [write_run(ana.results, results("pf"[hour % 2]), hour=hour / 10) for hour in range(1010)]
    assert len(holodeck.push(ana.folder).runs) == 1010
    for hour in range(200, 207):
        paths.append(write_run(ana.results, results("p"), hour=hour))
        holodeck.push(ana.folder)
    with Proxy(s3) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        holodeck.compare(paths[0].stem, "latest", agent=ben.folder)
        assert [path.name for path in ben.run_files()] == [paths[0].name, paths[-1].name]
        assert len(proxy.requests) <= 8 + math.log2(len(paths))
        proxy.requests.clear()
        assert holodeck.pull(ana.folder).runs == []
        assert len(proxy.requests) == 5


@pytest.mark.parametrize("source", [".env", "profile", "oidc"])
def test_credentials_come_from_where_aws_usually_finds_them(clone, bucket, s3, monkeypatch, own_home, source):
    ana = clone("ana")
    write_run(ana.results, results("p"))
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL", "AWS_REGION"):
        monkeypatch.delenv(name)
    keys = f"<AccessKeyId>{KEY}</AccessKeyId><SecretAccessKey>{SECRET}</SecretAccessKey><SessionToken/>"
    granted = f"<Credentials>{keys}<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>"
    reply = f"<Response><AssumeRoleWithWebIdentityResult>{granted}</AssumeRoleWithWebIdentityResult></Response>"
    with serving(lambda _: reply) as (sts, asked):
        if source == ".env":
            for name in ("AWS_ENDPOINT_URL_S3", "AWS_SESSION_TOKEN", "AWS_REGION"):  # As CI leaves a missing secret.
                monkeypatch.setenv(name, "")
            ana.write(".env", f"AWS_ACCESS_KEY_ID={KEY}\nAWS_SECRET_ACCESS_KEY={SECRET}\nAWS_ENDPOINT_URL={s3.url}")
        elif source == "profile":
            profile = f"aws_access_key_id={KEY}\naws_secret_access_key={SECRET}\nendpoint_url={s3.url}"
            monkeypatch.setenv("AWS_CONFIG_FILE", str(ana.write("aws-config", f"[profile evals]\n{profile}")))
            ana.write(".env", "AWS_PROFILE=evals")
        else:
            monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(ana.write("token", "made-up-token")))
            monkeypatch.setenv("AWS_ROLE_ARN", "arn:aws:iam::000000000000:role/made-up")
            monkeypatch.setenv("AWS_ENDPOINT_URL", sts)
            monkeypatch.setenv("AWS_ENDPOINT_URL_S3", s3.url)
        assert len(holodeck.push(ana.folder).runs) == 1
    assert len(asked) == (source == "oidc")


def test_a_search_tool_reads_a_folder_or_one_object(bucket, s3, clone):
    from holodeck.agent.search.sources import source_files
    from holodeck.config.loader import load_agent

    for key in ("docs/a b.md", "docs/deep/größe.txt", "docs/skip.png", "docs-old/c.md"):
        s3.client.put_object(Bucket=BUCKET, Key=key, Body=key.encode())
    file = load_agent(clone("ana").folder)
    for path, names in [("docs", ["docs/a b.md", "docs/deep/größe.txt"]), ("docs-old/c.md", ["docs-old/c.md"])]:
        assert source_files(f"s3://{BUCKET}/{path}", file, 5) == [(name, name.encode()) for name in names]
