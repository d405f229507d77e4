"""The `observability` block. It is checked and kept in the snapshot; HoloDeck exports no telemetry."""

from typing import Literal

from pydantic import Field

from holodeck.config.schema.base import Block, Proportion, Secret


class Traces(Block):
    enabled: bool = True
    sample_rate: Proportion = 1
    capture_content: bool = False
    capture_evaluation_content: bool = False
    redaction_patterns: list[str] = Field(default_factory=list)
    max_queue_size: int = 2048
    max_export_batch_size: int = 512
    schedule_delay_millis: int = 2000


class Metrics(Block):
    enabled: bool = True
    export_interval_ms: int = 5000


class Logs(Block):
    enabled: bool = True
    level: str = "INFO"
    include_trace_context: bool = True
    filter_namespaces: list[str] = Field(["semantic_kernel"])


class ConsoleExporter(Block):
    enabled: bool = True
    pretty_print: bool = True
    include_timestamps: bool = True


class OtlpExporter(Block):
    enabled: bool = True
    endpoint: str = "http://localhost:4317"
    protocol: Literal["grpc", "http"] = "grpc"
    headers: dict[str, str] = Field(default_factory=dict)
    timeout_ms: int = 30_000
    compression: str | None = None
    insecure: bool = True


class PrometheusExporter(Block):
    enabled: bool = False
    port: int = 8889
    host: str = "0.0.0.0"
    path: str = "/metrics"


class AzureMonitorExporter(Block):
    enabled: bool = False
    connection_string: Secret | None = None
    disable_offline_storage: bool = False
    storage_directory: str | None = None


class Exporters(Block):
    console: ConsoleExporter | None = None
    otlp: OtlpExporter | None = None
    prometheus: PrometheusExporter | None = None
    azure_monitor: AzureMonitorExporter | None = None


class Observability(Block):
    enabled: bool = False
    service_name: str | None = None
    disable_provider_tracing: bool = False
    resource_attributes: dict[str, str] = Field(default_factory=dict)
    traces: Traces | None = None
    metrics: Metrics | None = None
    logs: Logs | None = None
    exporters: Exporters | None = None
