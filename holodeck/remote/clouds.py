"""Each cloud's endpoint and credentials, as obstore takes them.

obstore reads only the process's variables, and no profile or login. So the settings come from the project's
variables, and whatever is not a plain key comes from the cloud's own library.
"""

import logging
import re
from collections.abc import Callable, Mapping
from typing import Any

from holodeck.errors import ConfigError

Settings = dict[str, Any]

_GOOGLE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


def s3_settings(bucket: str, variables: Mapping[str, str]) -> Settings:
    """Return the keys in the variables, or else what boto3 finds: a profile, SSO, an OIDC token or a role."""
    key = _first(variables, "AWS_ACCESS_KEY_ID")
    secret = _first(variables, "AWS_SECRET_ACCESS_KEY")
    token = _first(variables, "AWS_SESSION_TOKEN")
    profile = _first(variables, "AWS_PROFILE")
    region = _first(variables, "AWS_REGION", "AWS_DEFAULT_REGION")
    endpoint = _endpoint(variables, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    if key and secret and not profile and (region or endpoint):  # Importing boto3 takes longer than most transfers.
        keys = {"access_key_id": key, "secret_access_key": secret, "token": token, "expires_at": None}
        return _s3(keys.copy, region, endpoint)

    import boto3
    from obstore.auth.boto3 import Boto3CredentialProvider

    session = boto3.Session(key, secret, token, region_name=region, profile_name=profile)
    if not session.get_credentials():
        raise ConfigError("there are no AWS credentials. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and its secret.")
    client = session.client("s3", endpoint_url=endpoint)
    region = session.region_name
    if not client.meta.endpoint_url.endswith("amazonaws.com"):
        endpoint = client.meta.endpoint_url
    elif not region:
        region = _region_of(bucket, client)
    return _s3(Boto3CredentialProvider(session), region, endpoint)


def _s3(credentials: Callable[[], object], region: str | None, endpoint: str | None) -> Settings:
    """Each is spelled out, or obstore would take a variable that CI has left empty for its value."""
    region = region or "us-east-1"
    if not re.fullmatch(r"[\w-]+", region):
        raise ConfigError("AWS_REGION is not the name of a region, such as eu-west-1.")
    domain = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
    endpoint = endpoint or f"https://s3.{region}.{domain}"
    return {"credential_provider": credentials, "region": region, "endpoint": endpoint, "aws_endpoint_url_s3": endpoint}


def _region_of(bucket: str, client: Any) -> str:
    """S3 names a bucket's region even where it refuses the request. obstore does not follow its redirects."""
    try:
        response = client.head_bucket(Bucket=bucket)
    except client.exceptions.ClientError as error:
        response = error.response
    return str(response["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region", "us-east-1"))


def gcs_settings(_bucket: str, variables: Mapping[str, str]) -> Settings:
    """Return Google's application default credentials, which cover gcloud's login and workload identity."""
    import google.auth
    from obstore.auth.google import GoogleCredentialProvider

    file = variables.get("GOOGLE_APPLICATION_CREDENTIALS")
    if file:
        credentials, _ = google.auth.load_credentials_from_file(file, _GOOGLE_SCOPES)  # type: ignore[no-untyped-call]
    else:
        credentials, _ = google.auth.default(_GOOGLE_SCOPES)
    return _given(
        credential_provider=GoogleCredentialProvider(credentials),
        base_url=_endpoint(variables, "STORAGE_EMULATOR_HOST"),
    )


def azure_settings(_container: str, variables: Mapping[str, str]) -> Settings:
    """Return what a connection string says, or else an account with its key, its SAS token or an Entra ID login."""
    parts = (part.strip().partition("=") for part in variables.get("AZURE_STORAGE_CONNECTION_STRING", "").split(";"))
    connection = {name.lower(): value for name, _, value in parts}
    if connection.get("usedevelopmentstorage") == "true":
        return {"use_emulator": True}
    account = connection.get("accountname") or _azure(variables, "ACCOUNT_NAME", "ACCOUNT")
    endpoint = connection.get("blobendpoint") or _endpoint(variables, "AZURE_STORAGE_ENDPOINT")
    if not (account or endpoint):
        raise ConfigError("az:// needs the variable AZURE_STORAGE_ACCOUNT_NAME or AZURE_STORAGE_CONNECTION_STRING.")
    if not endpoint:
        protocol = connection.get("defaultendpointsprotocol", "https")
        endpoint = f"{protocol}://{account}.blob.{connection.get('endpointsuffix', 'core.windows.net')}"
    # With an endpoint, the account's name is only used to sign with its key.
    settings: Settings = {"account_name": account or "unnamed", "endpoint": endpoint.rstrip("/")}
    secret = _given(account_key=connection.get("accountkey"), sas_key=connection.get("sharedaccesssignature"))
    secret = secret or _given(
        account_key=_azure(variables, "ACCOUNT_KEY", "KEY"), sas_key=_azure(variables, "SAS_TOKEN")
    )
    if secret:
        return settings | secret

    from obstore.auth.azure import AzureCredentialProvider

    logging.getLogger("azure.identity").addHandler(logging.NullHandler())  # It would print each login that it tried.
    return settings | {"credential_provider": AzureCredentialProvider()}


def _azure(variables: Mapping[str, str], *names: str) -> str | None:
    return _first(variables, *(f"AZURE_STORAGE_{name}" for name in names))


def _first(variables: Mapping[str, str], *names: str) -> str | None:
    return next(filter(None, (variables.get(name, "").strip() for name in names)), None)


def _endpoint(variables: Mapping[str, str], *names: str) -> str | None:
    endpoint = _first(variables, *names)
    if endpoint and not re.fullmatch(r"https?://[!-~]+", endpoint):
        raise ConfigError(f"{' or '.join(names)} must be an address that starts with https:// or http://.")
    return endpoint


def _given(**settings: object) -> Settings:
    return {name: value for name, value in settings.items() if value}
