"""The five kinds of tool."""

import math
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from holodeck.config.schema.base import Block, FreeMap, Proportion, Secret, Text
from holodeck.config.schema.model import Model

OWN_SERVER = "holodeck_tools"
"""The server in `mcp__<server>__<tool>`, as an expected tool may be written, for a tool that is no MCP server's."""


class _Tool(Block):
    name: str = Field(pattern=r"^[0-9A-Za-z_]+$")
    description: Text
    defer_loading: bool = True

    @property
    def offered_name(self) -> str:
        """What the model calls it. An MCP server names its own tools."""
        return self.name


class FunctionTool(_Tool):
    type: Literal["function"]
    file: Text
    function: Text
    parameters: dict[str, FreeMap] | None = None


class McpTool(_Tool):
    type: Literal["mcp"]
    transport: Literal["stdio", "sse", "http", "websocket"] = "stdio"
    command: Text | None = None
    args: list[str] | None = None
    env: dict[str, str] | None = None
    env_file: Text | None = None
    encoding: str | None = None
    url: Text | None = None
    headers: dict[str, str] | None = None
    timeout: PositiveFloat | None = None
    sse_read_timeout: PositiveFloat | None = None
    terminate_on_close: bool | None = None
    config: FreeMap | None = None
    load_tools: bool = True
    load_prompts: bool = True
    request_timeout: PositiveInt = 60
    is_retrieval: bool = False
    registry_name: str | None = None

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        needed = "command" if self.transport == "stdio" else "url"
        if getattr(self, needed) is None:
            raise ValueError(f"the {self.transport} transport needs {needed!r}")
        return self


class Database(Block):
    model_config = ConfigDict(extra="allow")

    provider: Literal[
        "in-memory",
        "chromadb",
        "qdrant",
        "postgres",
        "pinecone",
        "weaviate",
        "faiss",
        "sql-server",
        "azure-ai-search",
        "azure-cosmos-mongo",
        "azure-cosmos-nosql",
    ]
    connection_string: Secret | None = None


class KeywordIndexConfig(Block):
    model_config = ConfigDict(extra="allow")

    provider: Literal["in-memory", "opensearch"] = "in-memory"
    endpoint: str | None = None
    index_name: str | None = None
    username: str | None = None
    password: Secret | None = None
    api_key: Secret | None = None
    verify_certs: bool = True
    timeout_seconds: int = Field(10, ge=1, le=120)

    @model_validator(mode="after")
    def _opensearch_has_an_address(self) -> Self:
        if self.provider == "opensearch" and not (self.endpoint and self.index_name):
            raise ValueError("opensearch needs 'endpoint' and 'index_name'")
        return self


class SearchTool(_Tool):
    source: Text
    embedding_model: str | None = None
    database: Database | str | None = None
    search_first: bool = False
    """Search for each user message and show the model the results, in place of offering it the tool."""

    @property
    def offered_name(self) -> str:
        return f"{self.name}_search"


class VectorstoreTool(SearchTool):
    type: Literal["vectorstore"]
    top_k: int = Field(5, ge=1, le=100)
    min_similarity_score: Proportion | None = None
    chunk_size: PositiveInt | None = None
    chunk_overlap: NonNegativeInt | None = None
    embedding_dimensions: int | None = Field(None, ge=1, le=10_000)
    vector_field: str | list[str] | None = None
    id_field: str | None = None
    meta_fields: list[str] | None = None
    field_separator: str = "\n"
    delimiter: str | None = None
    record_path: str | None = None
    record_prefix: str | None = None
    meta_prefix: str | None = None

    @model_validator(mode="after")
    def _records_have_an_id(self) -> Self:
        if self.vector_field and not self.id_field:
            raise ValueError("'vector_field' needs 'id_field'")
        return self


class HierarchicalDocumentTool(SearchTool):
    type: Literal["hierarchical_document"]
    chunking_strategy: Literal["structure", "token"] = "structure"
    max_chunk_tokens: int = Field(800, ge=100, le=2000)
    chunk_overlap: int = Field(50, ge=0, le=200)
    document_domain: Literal["none", "us_legislative", "au_legislative", "academic", "technical", "legal_contract"] = (
        "none"
    )
    max_subsection_depth: NonNegativeInt | None = None
    extract_definitions: bool = True
    extract_cross_references: bool = True
    search_mode: Literal["semantic", "keyword", "hybrid"] = "hybrid"
    top_k: int = Field(10, ge=1, le=100)
    min_score: Proportion | None = None
    semantic_weight: Proportion = 0.5
    keyword_weight: Proportion = 0.3
    exact_weight: Proportion = 0.2
    rrf_k: PositiveInt = 60
    keyword_index: KeywordIndexConfig | None = None
    contextual_embeddings: bool = True
    context_model: Model | None = None
    context_max_tokens: int = Field(100, ge=50, le=200)
    context_concurrency: int = Field(10, ge=1, le=50)
    enable_reranking: bool = False
    reranker_model: Model | str | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        weights = self.semantic_weight + self.keyword_weight + self.exact_weight
        if self.search_mode == "hybrid" and not math.isclose(weights, 1, abs_tol=0.011):
            raise ValueError(f"semantic_weight, keyword_weight and exact_weight add up to {weights:g}, not 1")
        if self.enable_reranking and self.reranker_model is None:
            raise ValueError("'enable_reranking' needs 'reranker_model'")
        return self


class PromptTool(_Tool):
    type: Literal["prompt"]
    template: Text | None = None
    file: Text | None = None
    parameters: FreeMap = Field(min_length=1)
    model: FreeMap | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.exactly_one_of("template", "file")
        return self


Tool = Annotated[
    FunctionTool | McpTool | VectorstoreTool | HierarchicalDocumentTool | PromptTool, Field(discriminator="type")
]
