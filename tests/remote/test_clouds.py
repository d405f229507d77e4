"""What is sent to each cloud, as a server on loopback sees it. Every credential and every endpoint is made up."""

import json

import boto3
import pytest

from holodeck.errors import StoreError
from holodeck.remote import clouds
from holodeck.remote.address import parse_address
from holodeck.remote.bucket import Bucket
from tests.support.file_server import serving


def taken(request):
    if request.path == "/token":
        return json.dumps({"access_token": "made-up-access", "expires_in": 3600})
    return 412, {}, ""


@pytest.mark.filterwarnings("ignore:The load_credentials_from_file")
def test_google_signs_in_with_an_oidc_token_and_never_overwrites(tmp_path, monkeypatch):
    with serving(taken) as (origin, requests):
        (tmp_path / "token").write_text("made-up-token")
        # With no project in the audience, google-auth has none to look up.
        account = {"type": "external_account", "audience": "made-up", "token_url": f"{origin}/token"}
        account |= {"subject_token_type": "jwt", "credential_source": {"file": str(tmp_path / "token")}}
        (tmp_path / "account.json").write_text(json.dumps(account))
        variables = {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "account.json"), "STORAGE_EMULATOR_HOST": origin}
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", variables["GOOGLE_APPLICATION_CREDENTIALS"])
        assert not Bucket(parse_address("gs://evals/team", tmp_path, variables)).create("a", b"x")
    put = requests[-1]
    assert put.path.replace("%2F", "/") == "/evals/team/a"
    assert (put.headers["authorization"], put.headers["x-goog-if-generation-match"]) == ("Bearer made-up-access", "0")


@pytest.mark.parametrize(
    ("variables", "sign"),
    [
        ({"CONNECTION_STRING": "AccountName=acct;AccountKey=YQ==;BlobEndpoint={}/acct/;"}, "SharedKey acct:"),
        ({"CONNECTION_STRING": "BlobEndpoint={}/acct;SharedAccessSignature=sv=1&sig=madeup"}, "sig=madeup"),
        ({"ACCOUNT": "acct", "KEY": "YQ==", "ENDPOINT": "{}/acct"}, "SharedKey acct:"),
        ({"ACCOUNT_NAME": "acct", "SAS_TOKEN": "?sv=1&sig=madeup", "ENDPOINT": "{}/acct"}, "sig=madeup"),
    ],
)
def test_azure_takes_its_usual_variables_and_never_overwrites_or_shows_a_signature(tmp_path, variables, sign):
    with serving(lambda request: (409 if request.command == "PUT" else 403, {}, "")) as (origin, requests):
        filled = {f"AZURE_STORAGE_{name}": value.format(origin) for name, value in variables.items()}
        bucket = Bucket(parse_address("az://evals/team", tmp_path, filled))
        assert not bucket.create("a", b"x")
        with pytest.raises(StoreError, match="refused the credentials") as refusal:
            bucket.objects("runs")
    put = requests[0]
    assert (put.path.partition("?")[0], put.headers["if-none-match"]) == ("/acct/evals/team/a", "*")
    assert sign in f"{put.path} {put.headers['authorization']}"
    assert "madeup" not in str(refusal.value)


@pytest.mark.parametrize("status", [200, 403])
def test_a_buckets_region_is_read_from_any_answer(status):
    with serving(lambda _: (status, {"x-amz-bucket-region": "eu-north-1"}, "")) as (origin, _):
        client = boto3.Session("made-up", "made-up", region_name="us-east-1").client("s3", endpoint_url=origin)
        assert clouds._region_of("evals", client) == "eu-north-1"


def test_a_listing_with_a_key_that_climbs_is_refused(tmp_path):
    key = "<Key>team/runs/../../../x.json</Key><Size>1</Size><LastModified>2026-01-01T00:00:00Z</LastModified>"
    with serving(lambda _: f"<ListBucketResult><Contents>{key}</Contents></ListBucketResult>") as (origin, _):
        variables = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "AWS_ENDPOINT_URL": origin}
        with pytest.raises(StoreError, match=r"x\.json"):
            Bucket(parse_address("s3://evals/team", tmp_path, variables)).objects("runs")
