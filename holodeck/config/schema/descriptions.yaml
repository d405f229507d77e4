# What an editor shows for each key of agent.yaml, by the class that declares the key.
# The keys of `dashboard` are described on their fields, in holodeck/tiles/.
Agent:
  name: Its slug names the results folder, so a new name starts a new history.
  description: What the agent is for.
  author: Who maintains the agent.
  model: The agent's model. Required unless there is a target.
  target: Your own agent (a Python function, a service or a program), tested instead of HoloDeck's tool loop.
  price: The model's price, if HoloDeck does not know it.
  embedding_provider: The embedding provider for search tools and similarity. Defaults to the agent's provider.
  instructions: The system prompt. Required unless there is a target.
  response_format: A JSON Schema, or the path of one. An answer that does not match it fails its case.
  tools: The tools that the model may call.
  evaluations: The checks and judges that score each answer.
  forbidden_tools: Tools that no case may call, as names or globs. A call that matches expected_tools is allowed.
  max_tool_calls: The maximum number of tool calls in one attempt.
  mocks: Mocks for every case, by the name of a tool. A case may add its own, or replace one.
  fixture: The default fixture for all cases, as file.py:function.
  test_cases: The test cases. Use either this or test_cases_file.
  test_cases_file: A YAML, JSON, JSON Lines, Parquet, CSV or Excel file of cases, a glob, or a map that says how to read one.
  imported_cases: Checks for imported conversations, by their names. Only `holodeck test rescore` applies them.
  templates: false leaves {{name}} and ${NAME} in the cases as text.
  params: Settings with their defaults. Use one as ${params.NAME}, and change it with --param.
  presets: Named sets of options, for --preset.
  review: The criteria that people score, by name.
  dashboard: The tiles of the Dashboard page.
  share: What to hide from the status page and share links.
  store: Where the team's runs are shared, as s3://bucket/path, gs://, az:// or a folder. HOLODECK_STORE overrides it.
  execution: Timeouts, concurrency and repeats.
  openai: Tunes the tool loop, for every provider but anthropic and ollama.
  claude: Tunes the tool loop, for anthropic and ollama.
  observability: &kept Accepted for compatibility with holodeck-ai 0.7.1, but has no effect.
  deployment: *kept
Instructions:
  file: A Markdown file. Its frontmatter may give a version, author, description and tags.
  inline: The prompt itself.
  template: true fills each case's vars into {{name}} in the prompt.
CaseSource:
  path: The file, or a glob.
  columns: "Maps case keys to the file's columns, as in {input: question}. A value may also be a column number, a path or a template."
  key: Where the list of cases is in a JSON or YAML file, such as data.rows.
  sheets: The workbook sheets to read. Defaults to all visible sheets.
Model:
  provider: Where the model runs.
  name: The model's name at that provider. A config.yaml may supply it.
  temperature: The sampling temperature. Sent only if set.
  max_tokens: The maximum number of tokens in a reply.
  top_p: The nucleus sampling threshold. Sent only if set.
  endpoint: The server's address. Required for azure_openai and openai_compatible.
  api_key: Write ${NAME}, and keep the key in .env. By default the provider's usual variable is read.
  api_version: The version of Azure's API.
  auth_provider: The authentication method. entra is for azure_openai, and the others for anthropic.
  price: This model's price, if HoloDeck does not know it.
Price:
  input: US dollars per million input tokens.
  output: US dollars per million output tokens.
  cached_input: US dollars per million cached input tokens.

Target:
  python: A function, as file.py:function or package.module:function.
  http: A service that answers over HTTP.
  openai: A service with OpenAI's Chat Completions API, or just its address.
  command: A program that reads the input and writes the answer, or just its command line.
  otlp: The localhost port on which to receive a service's OpenTelemetry spans, or true for 4318. A command's spans are received unless this is false.
OpenAITarget:
  url: The base address, such as http://localhost:8000/v1.
  model: The model to ask for.
  api_key: Sent as a bearer token. Without it, OPENAI_API_KEY is sent to api.openai.com and to no other host.
  stream: Ask for a stream, and record the time to first token.
  headers: Sent with each request, and redacted in the run file.
  body: Extra request keys, such as temperature. Placeholders are filled in, and null removes a key.
CommandTarget:
  args: The program and its arguments, as a list or one line. It is not run through a shell.
  cwd: The working directory. Defaults to the agent file's folder.
  env: Extra environment variables, which are redacted in the run file.
  stdin: Its standard input, with placeholders as in an HTTP target's body. A map or list is sent as one line of JSON.
  response: The path of the answer in the JSON that it writes, or a path for each part.
  stream: How to read streamed JSON lines. false treats the whole output as the answer.
  session: The path of a session id in its output. Later turns get it as {{session_id}}.
  sources: The program's source files, folders or globs. Editing them counts as a change to the agent.
StreamOptions:
  event: The name or type of the events that hold the answer's text.
  end: The event that ends a complete stream, given as its name, type or data, or as a key that is true in it. Use close if there is no such event.
  cumulative: Whether each chunk holds all the text so far.
SessionHeader:
  header: The response header with the session id. It is sent back in the same header, unless the request uses {{session_id}}.
HttpTarget:
  url: The address. It may hold {{input}} and a case's vars.
  method: The HTTP method.
  headers: Sent with each request, and redacted in the run file.
  body: JSON, in which {{input}}, {{prompt}}, {{history}}, {{conversation_id}}, {{model}} and vars are filled in.
  response: The path of the answer in the reply, such as choices[0].text, or a path for each part.
  stream: How to read a streamed reply. true expects a stream, and false treats JSON lines as the answer itself.
  session: The path or header of a session id in the reply. Later turns get it as {{session_id}}.
ResponsePaths:
  text: The path of the answer, or of each chunk's text in a stream.
  messages: The path of a list of messages in OpenAI's chat format, which give the answer and the tool calls.
  tool_calls: The path of the list of tool calls.
  context: The path of the retrieved texts.
  usage: The path of the token counts.
  cost: The path of the cost in US dollars.

_Question:
  ground_truth: The reference answer, or a list of acceptable answers.
  expected_tools: >-
    Tools that must be called. An empty list forbids all calls. On a case, it covers the whole conversation.
  tool_order: >-
    in_order requires the expected calls in the order written, and exact also forbids other calls. any ignores the order.
  forbidden_tools: Tools that must not be called here, besides the agent's. A call that matches expected_tools is allowed.
  max_tool_calls: The maximum number of tool calls here. On a case, it replaces the agent's limit.
  files: Files to attach.
  retrieval_context: Chunks for the judges, in place of what tools retrieved.
  evaluations: Replaces the agent's evaluations here.
  also: Adds to the evaluations that apply here.
Case:
  name: Identifies the case from run to run.
  input: The user's message, or a list of chat messages that ends with it. Use either this or turns.
  history: The messages and tool calls before the case begins. The agent is given them, and nothing checks them.
  user: A simulated user, who writes the turns. They speak first unless the case has an input.
  mocks: Results to return instead of running the real tools, by tool name. "*" stands for all tools that are not named.
  fixture: A generator, as file.py:function, that sets up each attempt, yields its state and tears it down.
  turns: A conversation. The case passes when every turn does.
  section: The group that the case is shown in.
  tags: Labels for selecting and filtering cases.
  must_pass: Fails a gate whenever this case fails.
  known_failure: Lets this case fail without failing the run or a gate. HoloDeck says when it starts to pass.
  vars: Values for {{name}} in the input, the ground truth, checks and a target. Graders read them too.
Turn:
  input: The user's message.
  turn_config: Anything that a grader needs for this turn.
ChatMessage:
  role: Who said it. A system message is added to the prompt.
  content: What was said.
  tool_calls: The calls that the assistant made in this message. OpenAI's format, with tool messages, works too.
PastCall:
  name: The tool's name.
  args: Its arguments.
  result: What it returned.
SimulatedUser:
  goal: What the user wants, and how they go about it. Use either this or python.
  persona: Who the user is, and how they write.
  model: The model that plays the user. Defaults to the judge model.
  python: A function, as file.py:function, that gets the conversation and returns the next message or None.
  max_turns: The conversation is stopped and flagged if the user is not done after this many turns.
ImportedCase:
  name: The name of the imported conversations that these checks are for.
  ground_truth: The reference answer, or a list of acceptable answers.
  expected_tools: Tools that must be called in the conversation. An empty list forbids all calls.
  tool_order: The order in which the expected tools must be called, as in a case.
  forbidden_tools: Adds to the agent's forbidden tools.
  max_tool_calls: The maximum number of tool calls in the conversation.
  evaluations: Replaces the agent's evaluations here.
  also: Adds to the evaluations that apply here.
MockResult:
  returns: The value that the call returns.
  raises: The message of the error that the call raises.
_MockResults:
  sequence: A result for each call, in order. A call after the last result breaks the attempt.
MockEntry:
  args: The arguments that this entry is for, as in expected_tools. Without them, it matches any call.
Mock:
  by_args: Results by argument. The first entry that matches is used, and a call that matches none breaks the attempt.
  python: A function, as file.py:function, that is called with the tool's arguments.
  blocked: true blocks the tool, so calling it breaks the attempt.
ToolPattern:
  name: The tool's name, or a glob such as get_*.
  args: "What its arguments must be: a value, {fuzzy: text}, {regex: pattern}, {one_of: [values]} or {includes: map}, at any depth."
  succeeded: true matches only successful calls, and false only calls that ended in an error.
ExpectedTool:
  count: The minimum number of matching calls. It is also how many calls to a forbidden tool this entry allows.
CaseFile:
  type: How the file is read.
  path: A path relative to the agent's folder. Use either this or url.
  url: An address to download.
  description: A note for people who read the case.
  pages: The pages of a PDF, or the slides, to include.
  sheet: The sheet of a workbook to include.
  range: The cells to include, such as A1:E40.
  cache: false downloads the url for every run.

Evaluations:
  model: The default judge. Without one, the agent's own model judges.
  metrics: The evaluations of every case.
  optimizer: *kept
_Metric:
  enabled: false leaves this evaluation out.
  fail_on_error: true ends a conversation if this evaluation raises an error.
StandardMetric:
  type: &inferred Optional, since the other keys imply it.
  metric: Which check or score.
  name: Tells two uses of one metric apart.
  threshold: &threshold The lowest score that passes.
  value: The value to compare the answer with, instead of the ground truth. For the max_ checks, the limit.
  negate: Inverts the check.
  response_path: Checks this part of a JSON answer, such as items[0].name.
  extract: "Checks this part of the answer: last_number, first_number or {regex: pattern}."
  match: For contains. word matches only whole words and numbers, and substring matches anywhere.
  json: For equality. Compares the answer as JSON, in which key order and spacing do not matter.
  case_insensitive: Ignores letter case. For equality, contains and regex.
  strip_whitespace: Ignores differences in spacing. For equality, contains and regex.
  strip_punctuation: Ignores punctuation. For equality, contains and regex.
  absolute_tolerance: How far a numeric answer may be from the reference.
  relative_tolerance: How far a numeric answer may be, as a fraction of the reference.
  accept_percent: numeric reads 40% as 0.4.
  accept_thousands_separators: numeric reads 1,200 as 1200.
  model: The judge or, for similarity, the embedding model.
  scale: *kept
  retry_on_failure: *kept
  timeout_ms: *kept
  custom_prompt: *kept
ExtractPattern:
  regex: The first capture group is checked, or the whole match if there is no group.
GEvalMetric:
  type: *inferred
  name: The score's name.
  criteria: What the judge looks for.
  evaluation_steps: The judge's steps. Without them, it writes its own from the criteria.
  evaluation_params: What the judge is shown. With conversation, it judges once, when the conversation has ended.
  strict_mode: The judge scores only 0 or 1.
  threshold: *threshold
  model: &judge The judge, in place of evaluations.model.
RagMetric:
  type: *inferred
  metric_type: The RAG metric to compute.
  threshold: *threshold
  include_reason: false does not ask the judge for a reason, which saves tokens.
  model: *judge
CodeMetric:
  type: *inferred
  grader: Your function, as module:function.
  name: The score's name. By default the function's.
  threshold: The lowest score that passes, if the grader returns only a score. 0.5 by default.
  regrade: When a grade changes, the grader is also called on the earlier run's answer, to detect a change in the grader. false turns that off.

_Tool:
  name: Letters, digits and underscores.
  description: Tells the model when to use it.
  defer_loading: *kept
FunctionTool:
  type: A Python function.
  file: The Python file that holds it.
  function: Its name.
  parameters: A JSON Schema for each argument, in place of what its signature says.
McpTool:
  type: The tools of an MCP server.
  transport: How the server is reached. websocket is not supported.
  command: The program to start, for stdio.
  args: The program's arguments.
  env: Environment variables for the program, which does not inherit yours.
  env_file: A .env file with more variables.
  encoding: The program's text encoding.
  url: The server's address, for http and sse.
  headers: Sent with each request, and redacted in the run file.
  timeout: Seconds to start or connect.
  sse_read_timeout: Seconds to wait for the next event.
  terminate_on_close: Whether the server's session is ended after the run.
  config: Passed to a stdio server as JSON in MCP_CONFIG. Its allowed_tools key filters the tools.
  load_tools: false offers none of its tools.
  load_prompts: *kept
  request_timeout: Seconds for one call.
  is_retrieval: Its results count as retrieval context.
  registry_name: *kept
SearchTool:
  source: A file, a folder, or a file://, https://, s3://, gs:// or az:// URL.
  embedding_model: The model that embeds the chunks and queries.
  database: *kept
  search_first: Searches for each user message and shows the model the hits, in place of offering the tool.
VectorstoreTool:
  type: Searches documents or records by meaning.
  top_k: &top_k The maximum number of results per search.
  min_similarity_score: The minimum cosine similarity of a result.
  chunk_size: Tokens in a chunk. 512 by default.
  chunk_overlap: &overlap Tokens that a chunk shares with the one before.
  embedding_dimensions: Shortens the vectors of the text-embedding-3 models.
  vector_field: Makes each record one entry, searched by these fields.
  id_field: The field that identifies a record.
  meta_fields: Other fields that a hit shows.
  field_separator: The text that joins the searched fields.
  delimiter: The separator of a CSV file. By default it is found from the header.
  record_path: Where the list of records is in a JSON object.
  record_prefix: *kept
  meta_prefix: *kept
HierarchicalDocumentTool:
  type: Searches documents by their sections, by meaning and by keyword.
  chunking_strategy: structure splits at headings, and token only by size.
  max_chunk_tokens: The maximum number of tokens in a chunk.
  chunk_overlap: *overlap
  document_domain: The kind of document whose numbered clauses count as headings.
  max_subsection_depth: How many levels of clauses count as headings.
  extract_definitions: *kept
  extract_cross_references: *kept
  search_mode: Search by embeddings, by keywords (BM25) or by both.
  top_k: *top_k
  min_score: The minimum score of a result.
  semantic_weight: The weight of embeddings in a hybrid search. The three weights add up to 1.
  keyword_weight: The weight of keywords in a hybrid search.
  exact_weight: Not used in ranking, but counts towards that sum.
  rrf_k: The constant of reciprocal rank fusion.
  keyword_index: *kept
  contextual_embeddings: A model writes a short context note for each chunk, which is indexed with the chunk.
  context_model: The model that writes those notes. By default the agent's.
  context_max_tokens: The maximum number of tokens in a note.
  context_concurrency: How many notes are written concurrently.
  enable_reranking: *kept
  reranker_model: *kept
PromptTool:
  type: *kept

Preset:
  params: As --param.
  sweep: As --sweep. Each combination of values makes a run.
  label: As --label.
  repeat: &repeat How many times to run each case.
  tags: Runs only the cases with one of these tags.
  sections: Runs only the cases in one of these sections.
Criterion:
  scale: The lowest and highest score, such as [1, 5], or the highest alone.
  yes_no: true asks for yes or no.
  choices: The answers to choose from.
  description: Shown to reviewers.
  checks: The evaluation to compare with reviewers' scores, to measure agreement.
Execution:
  file_timeout: Seconds to convert an attached file. 30 by default.
  llm_timeout: Seconds for one reply of a model or a target. 300 by default.
  tool_timeout: Seconds for one call of a function tool or grader. 60 by default.
  download_timeout: Seconds to wait on a download. 30 by default.
  cache_enabled: Whether downloaded attachments are cached. True by default.
  cache_dir: The folder for cached attachments. .holodeck/cache by default.
  verbose: Prints every failure, and debug logs.
  quiet: Prints only the summary.
  parallel_test_cases: How many cases run concurrently. 8 by default, or 1 for local and ollama.
  repeat: *repeat
  confirm: Whether a gate retests the cases that newly fail. True by default. Set it to false if the agent's calls have side effects.
  retries: How many times a call is retried after a transient error. 2 by default, and 0 turns retries off.
  rate_limit_timeout: Seconds to wait out a rate limit that blocks every call, before the run stops. 180 by default.
  trace_timeout: Seconds to wait for a service's spans after its answer. 15 by default.
Runtime:
  max_turns: The maximum number of model calls for one user message. Exceeding it fails the case. 20 by default.
  effort: The reasoning effort.
  max_budget_usd: The maximum cost of one attempt. Exceeding it breaks the attempt.
  fallback_model: *kept
  disallowed_tools: &disallowed Tools that are not offered.
  i_understand_this_is_unsafe: *kept
  disable_default_hooks: *kept
  disable_subprocess_env_scrub: *kept
  max_concurrent_sessions: *kept
OpenAIRuntime:
  session_memory_estimate_mib: *kept
  permissions: Which tools are offered.
Permissions:
  allowed_tools: &allowed The only tools that are offered.
  disallowed_tools: *disallowed
ClaudeRuntime:
  session_memory_estimate_mib: *kept
  working_directory: *kept
  permission_mode: *kept
  allowed_tools: *allowed
  extended_thinking: Lets an Anthropic model think before it answers.
  web_search: &needs_sdk Needs the Claude Agent SDK, so it stops a run. Test such an agent with a target.
  bash: *needs_sdk
  file_system: *needs_sdk
  setting_sources: *needs_sdk
  agents: *needs_sdk
ExtendedThinking:
  enabled: Turns it on.
  budget_tokens: The maximum number of thinking tokens.
