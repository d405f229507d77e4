"""The `deployment` block. It is checked and kept in the snapshot; HoloDeck deploys nothing."""

from typing import Literal, Self

from pydantic import Field, model_validator

from holodeck.config.schema.base import Block, Text


class Registry(Block):
    url: Text
    repository: Text
    tag_strategy: Literal["git_sha", "git_tag", "latest", "custom"] = "git_sha"
    custom_tag: str | None = None
    credentials_env_prefix: str | None = None


class Aws(Block):
    region: Text
    cpu: int | float = 1
    memory: int = 2048
    ecr_role_arn: str | None = None
    health_check_path: str = "/health"
    auto_scaling_min: int = 1
    auto_scaling_max: int = 5


class Gcp(Block):
    project_id: Text
    region: str = "us-central1"
    memory: str = "512Mi"
    cpu: int | float = 1
    concurrency: int = 80
    timeout: int = 300
    min_instances: int = 0
    max_instances: int = 100


class Azure(Block):
    subscription_id: Text
    resource_group: Text
    environment_name: str | None = None
    location: str = "eastus"
    cpu: float = 1.0
    memory: str = "2Gi"
    ingress_external: bool = False
    min_replicas: int = 0
    max_replicas: int = 10


class DeploymentTarget(Block):
    provider: Literal["aws", "gcp", "azure"]
    aws: Aws | None = None
    gcp: Gcp | None = None
    azure: Azure | None = None

    @model_validator(mode="after")
    def _has_its_block(self) -> Self:
        if getattr(self, self.provider) is None:
            raise ValueError(f"provider {self.provider} needs a block named {self.provider!r}")
        return self


class Deployment(Block):
    runtime: Literal["container"] = "container"
    protocol: Literal["rest", "ag-ui", "both"] = "rest"
    port: int = Field(8080, ge=1, le=65535)
    health_check_path: str = "/health"
    platform: str = "linux/amd64"
    environment: dict[str, str] = Field(default_factory=dict)
    registry: Registry
    target: DeploymentTarget
