# An agent that sets every block of the format. Each FAKE- value is a secret that no run file may hold.
name: Every Key
description: Sets everything.
author: The maintainers
model: {provider: anthropic, name: claude-x, temperature: 0.7, top_p: 0.9, max_tokens: 50, api_key: FAKE-model-key, auth_provider: api_key}
embedding_provider: {provider: azure_openai, name: e, endpoint: "https://me:FAKE-url-password@e.example", api_version: 2024-10-21}
instructions: {inline: Help.}
response_format: {type: object, properties: {password: {type: string, minLength: 2}}}
tools:
  - {name: f, type: function, description: d, file: t.py, function: f, parameters: {n: {type: integer, minimum: 0}}, defer_loading: false}
  - name: local_server
    type: mcp
    description: d
    command: docker
    args: [run, --api-key, FAKE-flag-value, --token=FAKE-joined-value, -e, DB_PASSWORD=FAKE-assigned, --header, "Authorization: Bearer FAKE-bearer", --port, 8080]
    env: {SITE: east-hall, SITE_TOKEN: FAKE-env-token}
    env_file: .mcp.env
    encoding: utf-8
    config: {allowed_tools: [a], clientSecret: FAKE-config-secret}
    is_retrieval: true
    load_prompts: false
    request_timeout: 5
    registry_name: r
  - {name: remote, type: mcp, description: d, transport: http, url: "https://m.example/mcp?access_token=FAKE-query-token&v=2", headers: {X-Custom: FAKE-header}, timeout: 3, sse_read_timeout: 4, terminate_on_close: true}
  - name: records
    type: vectorstore
    description: d
    source: data.csv
    top_k: 3
    min_similarity_score: 0.2
    chunk_size: 100
    chunk_overlap: 0
    embedding_model: m
    embedding_dimensions: 8
    database: {provider: postgres, connection_string: "postgresql://u:FAKE-db-password@db/x", pool: 5, api_key: FAKE-extra-key}
    vector_field: [a, b]
    id_field: id
    meta_fields: [c]
    field_separator: " "
    delimiter: ";"
    record_path: p
    record_prefix: r
    meta_prefix: m
  - name: manual
    type: hierarchical_document
    description: d
    source: docs
    chunking_strategy: token
    max_chunk_tokens: 200
    document_domain: legal_contract
    max_subsection_depth: 2
    search_mode: hybrid
    semantic_weight: 0.6
    keyword_weight: 0.4
    exact_weight: 0
    min_score: 0.1
    rrf_k: 30
    database: named-elsewhere
    keyword_index: {provider: opensearch, endpoint: "https://s.example", index_name: i, username: u, password: FAKE-search-password, shards: 2}
    context_model: {provider: ollama, name: c}
    context_max_tokens: 60
    context_concurrency: 2
    enable_reranking: true
    reranker_model: r
  - {name: p, type: prompt, description: d, template: "Hi {{x}}", parameters: {x: {type: string}}, model: {name: m}}
evaluations:
  model: {provider: openai, name: judge, api_key: FAKE-judge-key}
  metrics:
    - {type: standard, metric: numeric, response_path: "a[0].b", relative_tolerance: 0.1, scale: 5, retry_on_failure: 2, timeout_ms: 9, custom_prompt: c}
    - {type: geval, name: Tone, criteria: Kind, evaluation_steps: [s], evaluation_params: [input, context], strict_mode: true, threshold: 0.5}
    - {type: rag, metric_type: contextual_recall, include_reason: false, enabled: false}
    - {type: code, grader: "pkg.graders:check", name: c, fail_on_error: true}
  optimizer:
    loss: {Tone: 1}
    axes: {numeric: [{path: model.temperature, type: float, range: [0, 1]}], textual: [{path: instructions.inline}]}
    numeric_phase: {max_trials: 3, patience: 1}
test_cases:
  - input: Look.
    ground_truth: 4
    expected_tools: [f, {name: f, args: {n: 2, m: {fuzzy: 1.50}}, count: 2}]
    files: [{type: excel, path: a.xlsx, sheet: S, range: "A1:B2", description: d}, {type: pdf, url: "https://f.example/a.pdf", pages: [1], cache: false}]
    retrieval_context: [chunk]
    evaluations: [{criteria: Short, name: Brief}, {metric_type: faithfulness}, {grader: "g:h"}, {metric: bleu}]
  - name: talk
    turns: [{input: Hi, turn_config: {limit: 3}}]
execution: {llm_timeout: 5, file_timeout: 6, download_timeout: 7, cache_enabled: false, cache_dir: c, verbose: yes, quiet: no, parallel_test_cases: 2}
openai: {max_turns: 3, effort: max, permissions: {allowed_tools: [f], disallowed_tools: [p]}, session_memory_estimate_mib: 60}
claude:
  max_budget_usd: 1.5
  fallback_model: other
  working_directory: .
  permission_mode: acceptAll
  i_understand_this_is_unsafe: true
  web_search: true
  extended_thinking: {enabled: true, budget_tokens: 2000}
  bash: {enabled: true, excluded_commands: [rm]}
  file_system: {read: true}
  setting_sources: [all]
  agents: {helper: {description: d, prompt: p, tools: [Read], model: haiku}}
observability:
  enabled: true
  resource_attributes: {team: a}
  traces: {sample_rate: 0.5, redaction_patterns: [x]}
  metrics: {export_interval_ms: 1000}
  logs: {level: DEBUG}
  exporters:
    console: {pretty_print: false}
    otlp: {protocol: http, headers: {authorization: Basic FAKE-otlp-header}, compression: gzip}
    prometheus: {enabled: true, port: 9000}
    azure_monitor: {connection_string: "InstrumentationKey=FAKE-instrumentation;Endpoint=x"}
deployment:
  protocol: both
  environment: {ANY: FAKE-deployed}
  registry: {url: r.example, repository: a/b, tag_strategy: custom, custom_tag: t}
  target: {provider: gcp, gcp: {project_id: p, cpu: 2}}
