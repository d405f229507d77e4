"""Each cloud's endpoint and credentials, as obstore takes them.

obstore reads only the process's variables, and no profile or login. So the settings come from the project's
variables, and whatever is not a plain key comes from the cloud's own library.
"""

from collections.abc import Mapping
from typing import Any

from holodeck.errors import ConfigError

Settings = dict[str, Any]

_GOOGLE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


def s3_settings(bucket: str, variables: Mapping[str, str]) -> Settings:
    """Return the keys in the variables, or else what boto3 finds: a profile, SSO, an OIDC token or a role."""
    settings = _given(
        access_key_id=variables.get("AWS_ACCESS_KEY_ID"),
        secret_access_key=variables.get("AWS_SECRET_ACCESS_KEY"),
        session_token=variables.get("AWS_SESSION_TOKEN"),
        region=variables.get("AWS_REGION") or variables.get("AWS_DEFAULT_REGION"),
        endpoint=variables.get("AWS_ENDPOINT_URL_S3") or variables.get("AWS_ENDPOINT_URL"),
    )
    has_keys = "access_key_id" in settings
    profile = variables.get("AWS_PROFILE") or None
    if has_keys and not profile and settings.keys() & {"region", "endpoint"}:
        return settings  # Importing boto3 would take longer than most transfers.

    import boto3
    from obstore.auth.boto3 import Boto3CredentialProvider

    session = boto3.Session(
        aws_access_key_id=settings.pop("access_key_id", None),
        aws_secret_access_key=settings.pop("secret_access_key", None),
        aws_session_token=settings.pop("session_token", None),
        region_name=settings.get("region"),
        profile_name=profile,
    )
    if not session.get_credentials():
        raise ConfigError("there are no AWS credentials. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and its secret.")
    client = session.client("s3", endpoint_url=settings.get("endpoint"))
    settings["credential_provider"] = Boto3CredentialProvider(session)
    if not client.meta.endpoint_url.endswith(".amazonaws.com"):
        settings["endpoint"] = client.meta.endpoint_url
    elif not session.region_name:
        settings["region"] = _region_of(bucket, client)
    return settings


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
        credential_provider=GoogleCredentialProvider(credentials), base_url=variables.get("STORAGE_EMULATOR_HOST")
    )


def azure_settings(_container: str, variables: Mapping[str, str]) -> Settings:
    """Return what a connection string says, or else an account with its key, its SAS token or an Entra ID login."""
    parts = (part.strip().partition("=") for part in variables.get("AZURE_STORAGE_CONNECTION_STRING", "").split(";"))
    connection = {name.lower(): value for name, _, value in parts}
    if connection.get("usedevelopmentstorage") == "true":
        return {"use_emulator": True}
    account = connection.get("accountname") or _azure(variables, "ACCOUNT_NAME", "ACCOUNT")
    endpoint = connection.get("blobendpoint") or _azure(variables, "ENDPOINT")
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

    return settings | {"credential_provider": AzureCredentialProvider()}


def _azure(variables: Mapping[str, str], *names: str) -> str | None:
    return next(filter(None, (variables.get(f"AZURE_STORAGE_{name}") for name in names)), None)


def _given(**settings: object) -> Settings:
    return {name: value for name, value in settings.items() if value}
