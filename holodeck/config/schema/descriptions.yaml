# What an editor shows for each key of agent.yaml, by the class that declares the key.
# The keys of `dashboard` are described on their fields, in holodeck/tiles/.
Agent:
  name: Its slug names the results folder, so a new name starts a new history.
  description: What the agent is for.
  author: Who looks after it.
  model: The agent's model. Required unless there is a target.
  target: Your own Python function or HTTP service, tested in place of HoloDeck's tool loop.
  price: The model's price, where it is not known.
  embedding_provider: The account that embeds for search tools and similarity. By default the agent's.
  instructions: The system prompt. Required unless there is a target.
  response_format: A JSON Schema, or the path of one. An answer that breaks it fails its case.
  tools: What the model may call.
  evaluations: What scores each answer.
  forbidden_tools: Tools that no case may call, as names or globs. A call that meets expected_tools is allowed.
  max_tool_calls: The most tool calls that one attempt may make.
  mocks: Mocks for every case, by the name of a tool. A case may add its own, or replace one.
  fixture: The fixture of every case that has none of its own, as file.py:function.
  test_cases: The cases. Not with test_cases_file.
  test_cases_file: A YAML, JSON, JSON Lines, Parquet, CSV or Excel file of cases, a glob, or a map that says how to read one.
  imported_cases: Checks for imported conversations, by their names. Only `holodeck test rescore` applies them.
  templates: false leaves {{name}} and ${NAME} in the cases as text.
  params: Settings with their defaults. Use one as ${params.NAME}, and change it with --param.
  presets: Named sets of options, for --preset.
  review: The criteria that people score, by name.
  dashboard: The tiles of the Dashboard page.
  share: What stays off the status page and out of share links.
  store: Where the team's runs are shared, as s3://bucket/path, gs://, az:// or a folder. HOLODECK_STORE overrides it.
  execution: Timeouts, concurrency and repeats.
  openai: Tunes the tool loop, for every provider but anthropic and ollama.
  claude: Tunes the tool loop, for anthropic and ollama.
  observability: &kept Kept in the run file, but not applied.
  deployment: *kept
Instructions:
  file: A Markdown file. Its frontmatter may give a version, author, description and tags.
  inline: The prompt itself.
  template: true fills each case's vars into {{name}} in the prompt.
CaseSource:
  path: The file, or a glob.
  columns: "Our names to the file's, as in {input: question}. A value may also be a position from 1, a path or a template."
  key: Where the list of cases is in a JSON or YAML file, such as data.rows.
  sheets: The sheets of a workbook that hold cases. By default every visible one must.
Model:
  provider: Where the model runs.
  name: The model's name at that provider. A config.yaml may supply it.
  temperature: &sent Sent only if set.
  max_tokens: The longest reply.
  top_p: *sent
  endpoint: The server's address. Required for azure_openai and openai_compatible.
  api_key: Write ${NAME}, and keep the key in .env. By default the provider's usual variable is read.
  api_version: The version of Azure's API.
  auth_provider: Another way to sign in. entra is for azure_openai, and the others for anthropic.
  price: This model's price, where it is not known.
Price:
  input: US dollars for a million input tokens.
  output: US dollars for a million output tokens.
  cached_input: US dollars for a million input tokens that the provider had cached.

Target:
  python: A function, as file.py:function or package.module:function.
  http: A service that answers over HTTP.
  openai: A service with OpenAI's Chat Completions API, or just its address.
  command: A program that reads the input and writes the answer, or just its command line.
  otlp: Receive a service's OpenTelemetry spans on this port of localhost, or with true on 4318. A command's are received without it, unless it is false.
OpenAITarget:
  url: The base address, such as http://localhost:8000/v1.
  model: The model to ask for.
  api_key: Sent as a bearer token. Without it, OPENAI_API_KEY is sent to api.openai.com and to no other host.
  stream: Ask for a stream, and record the time to first token.
  headers: Sent with each request, and masked in the run file.
  body: Further keys of the request, such as temperature. Placeholders are filled in, and null takes a key away.
CommandTarget:
  args: The program and its arguments, as a list or one line. No shell runs it.
  cwd: The folder that it runs in. The default is the agent file's.
  env: Further variables, which are masked in the run file.
  stdin: What it reads, with placeholders as in an HTTP target's body. A map or list is sent as one line of JSON.
  response: The path of the answer in the JSON that it writes, or a path for each part.
  stream: How to read JSON lines. False takes them for the answer itself.
  session: The path of an id in its output, which is {{session_id}} in the later turns of the attempt.
  sources: Files, folders or globs that the program is made of, so that an edit to them is a change of setup.
StreamOptions:
  event: The name or type of the events that hold the answer's text.
  end: The name, type, data or true key of the event that a whole stream ends with, or close if it has none.
  cumulative: Whether each chunk holds all the text so far.
SessionHeader:
  header: The reply's header that holds the id. It is sent back in that header, unless {{session_id}} says where.
HttpTarget:
  url: The address. It may hold {{input}} and a case's vars.
  method: The HTTP method.
  headers: Sent with each request, and masked in the run file.
  body: JSON, in which {{input}}, {{prompt}}, {{history}}, {{conversation_id}}, {{model}} and vars are filled in.
  response: The path of the answer in the reply, such as choices[0].text, or a path for each part.
  stream: How to read a stream. True says that the reply is one, and false that JSON lines are the answer itself.
  session: The path of an id in the reply, or its header. It is {{session_id}} in the later turns of the attempt.
ResponsePaths:
  text: The path of the answer, or of each chunk's text in a stream.
  messages: The path of a list of messages in OpenAI's chat format, which give the answer and the tool calls.
  tool_calls: The path of the list of tool calls.
  context: The path of the retrieved texts.
  usage: The path of the token counts.
  cost: The path of the cost in US dollars.

_Question:
  ground_truth: The reference answer, or a list of which any one is right.
  expected_tools: >-
    Tools that must be called. An empty list means that none may be. On a case, it covers the whole conversation.
  tool_order: >-
    in_order demands the expected calls in the order written, and exact also allows no other call. any demands no order.
  forbidden_tools: Tools that must not be called here, besides the agent's. A call that meets expected_tools is allowed.
  max_tool_calls: The most tool calls that may be made here. On a case, it replaces the agent's limit.
  files: Files to attach.
  retrieval_context: Chunks for the judges, in place of what tools retrieved.
  evaluations: Replaces the agent's evaluations here.
  also: Adds to the evaluations that apply here.
Case:
  name: Identifies the case from run to run.
  input: The user's message, or a list of chat messages that ends with it. Not with turns.
  history: The messages and tool calls before the case begins. The agent is given them, and nothing checks them.
  user: A simulated user, who writes the turns. They speak first unless the case has an input.
  mocks: What tools give in place of running, by the name of the tool. "*" stands for all tools that are not named.
  fixture: A generator, as file.py:function, that sets up each attempt, yields its state and tears it down.
  turns: A conversation. The case passes when every turn does.
  section: The group that the case is shown in.
  tags: For running or showing some of the cases.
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
  goal: What the user wants, and how they go about it. Not with python.
  persona: Who the user is, and how they write.
  model: The model that plays the user. By default the judges'.
  python: A function, as file.py:function, that gets the conversation and returns the next message or None.
  max_turns: The conversation is stopped and flagged if the user is not done after this many turns.
ImportedCase:
  name: The name of the imported conversations that these checks are for.
  ground_truth: The reference answer, or a list of which any one is right.
  expected_tools: Tools that must be called in the conversation. An empty list means that none may be.
  tool_order: The order in which the expected tools must be called, as in a case.
  forbidden_tools: Adds to the agent's forbidden tools.
  max_tool_calls: The most tool calls that the conversation may have.
  evaluations: Replaces the agent's evaluations here.
  also: Adds to the evaluations that apply here.
MockResult:
  returns: The value that the call returns.
  raises: The message of the error that the call raises.
_MockResults:
  sequence: A result for each call, in order. One call more breaks the attempt.
MockEntry:
  args: The arguments that this entry is for, as in expected_tools. Without them, it takes any call.
Mock:
  by_args: Results by argument. The first entry that matches is used, and a call that matches none breaks the attempt.
  python: A function, as file.py:function, that is called with the tool's arguments.
  blocked: true gives no result, so that a call breaks the attempt.
ToolPattern:
  name: The tool's name, or a glob such as get_*.
  args: "What its arguments must be: a value, {fuzzy: text}, {regex: pattern}, {one_of: [values]} or {includes: map}, at any depth."
  succeeded: true matches only a call that ended without an error, and false only one that ended with one.
ExpectedTool:
  count: The fewest calls that must match. It is also how many calls to a forbidden tool this entry allows.
CaseFile:
  type: How the file is read.
  path: A file, from the agent's folder. Not with url.
  url: An address to download.
  description: For readers.
  pages: The pages of a PDF, or the slides, to take.
  sheet: The sheet of a workbook to take.
  range: The cells to take, such as A1:E40.
  cache: false downloads the url for every run.

Evaluations:
  model: The default judge. Without one, the agent's own model judges.
  metrics: The evaluations of every case.
  optimizer: *kept
_Metric:
  enabled: false leaves this evaluation out.
  fail_on_error: If it breaks, a conversation ends there.
StandardMetric:
  type: &inferred May be left out.
  metric: Which check or score.
  name: Tells two uses of one metric apart.
  threshold: &threshold The lowest score that passes.
  value: What the answer is held against, in place of the ground truth. For the max_ checks, the limit.
  negate: Passes when the check says no.
  response_path: Checks this part of a JSON answer, such as items[0].name.
  extract: "Checks this part of the answer: last_number, first_number or {regex: pattern}."
  match: For contains. word keeps words and numbers whole, and substring does not.
  json: For equality. Compares the answer as JSON, in which key order and spacing do not matter.
  case_insensitive: Ignores letter case. For equality, contains and regex.
  strip_whitespace: Ignores differences in spacing. For equality, contains and regex.
  strip_punctuation: Ignores punctuation. For equality, contains and regex.
  absolute_tolerance: How far a numeric answer may be from the reference.
  relative_tolerance: How far a numeric answer may be, as a share of the reference.
  accept_percent: numeric reads 40% as 0.4.
  accept_thousands_separators: numeric reads 1,200 as 1200.
  model: The judge or, for similarity, the embedding model.
  scale: *kept
  retry_on_failure: *kept
  timeout_ms: *kept
  custom_prompt: *kept
ExtractPattern:
  regex: Its first group is the part to check, or else its whole match.
GEvalMetric:
  type: *inferred
  name: The score's name.
  criteria: What the judge looks for.
  evaluation_steps: The judge's steps. Without them, it writes its own from the criteria.
  evaluation_params: What the judge is shown. With conversation, it judges once, when the conversation has ended.
  strict_mode: Asks for 0 or 1 only.
  threshold: *threshold
  model: &judge The judge, in place of evaluations.model.
RagMetric:
  type: *inferred
  metric_type: Which measure of retrieval, or of the answer's use of it.
  threshold: *threshold
  include_reason: false saves the tokens of the judge's reason.
  model: *judge
CodeMetric:
  type: *inferred
  grader: Your function, as module:function.
  name: The score's name. By default the function's.
  threshold: The lowest score that passes, where the grader gives no verdict. 0.5 by default.
  regrade: false keeps it from being called on an earlier run's answer, which tells whether the grader has changed.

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
  transport: How the server is reached. websocket cannot be run.
  command: The program to start, for stdio.
  args: The program's arguments.
  env: Variables for the program, which does not get yours.
  env_file: A .env file with more of them.
  encoding: The text encoding that the program speaks.
  url: The server's address, for http and sse.
  headers: Sent with each request, and masked in the run file.
  timeout: Seconds to start or connect.
  sse_read_timeout: Seconds to wait for the next event.
  terminate_on_close: Whether the server's session is ended after the run.
  config: Reaches a stdio server as JSON in MCP_CONFIG. allowed_tools in it filters the tools.
  load_tools: false offers none of its tools.
  load_prompts: *kept
  request_timeout: Seconds for one call.
  is_retrieval: Its results count as retrieval context.
  registry_name: *kept
SearchTool:
  source: A file, a folder, or a file, https, s3 or az address.
  embedding_model: The model that embeds the chunks and queries.
  database: &own_store Your own store. It is neither read nor written; the index is built here.
  search_first: Searches for each user message and shows the model the hits, in place of offering the tool.
VectorstoreTool:
  type: Searches documents or records by meaning.
  top_k: &top_k The most hits for one search.
  min_similarity_score: The lowest cosine that counts as a hit.
  chunk_size: Tokens in a chunk. 512 by default.
  chunk_overlap: &overlap Tokens that a chunk shares with the one before.
  embedding_dimensions: Shortens the vectors of the text-embedding-3 models.
  vector_field: Makes each record one entry, searched by these fields.
  id_field: The field that identifies a record.
  meta_fields: Other fields that a hit shows.
  field_separator: Joins the searched fields.
  delimiter: The separator of a CSV file. By default it is found from the header.
  record_path: Where the list of records is in a JSON object.
  record_prefix: *kept
  meta_prefix: *kept
HierarchicalDocumentTool:
  type: Searches documents by their sections, by meaning and by keyword.
  chunking_strategy: structure splits at headings, and token only by size.
  max_chunk_tokens: The most tokens in a chunk.
  chunk_overlap: *overlap
  document_domain: The kind of document whose numbered clauses count as headings.
  max_subsection_depth: How many levels of clauses count as headings.
  extract_definitions: *kept
  extract_cross_references: *kept
  search_mode: By meaning, by keyword (BM25), or by both.
  top_k: *top_k
  min_score: The lowest score that counts as a hit.
  semantic_weight: The weight of meaning in a hybrid search. The three weights add up to 1.
  keyword_weight: The weight of keywords in a hybrid search.
  exact_weight: Only makes the three weights add up to 1.
  rrf_k: The constant of reciprocal rank fusion.
  keyword_index: *own_store
  contextual_embeddings: A model writes a note that places each chunk, and it is indexed with the chunk.
  context_model: The model that writes those notes. By default the agent's.
  context_max_tokens: The longest note.
  context_concurrency: Notes written at once.
  enable_reranking: *kept
  reranker_model: *kept
PromptTool:
  type: *kept

Preset:
  params: As --param.
  sweep: As --sweep. Each combination of values makes a run.
  label: As --label.
  repeat: &repeat Attempts at each case.
  tags: Runs only the cases with one of these tags.
  sections: Runs only the cases in one of these sections.
Criterion:
  scale: The lowest and highest score, such as [1, 5], or the highest alone.
  yes_no: true asks for yes or no.
  choices: The answers to choose from.
  description: Shown to whoever scores.
  checks: The evaluation whose verdicts are held against people's.
Execution:
  file_timeout: Seconds to convert an attached file. 30 by default.
  llm_timeout: Seconds for one reply of a model or a target. 300 by default.
  tool_timeout: Seconds for one call of a function tool or grader. 60 by default.
  download_timeout: Seconds to wait on a download. 30 by default.
  cache_enabled: Whether attached URLs are kept.
  cache_dir: Where attached URLs are kept.
  verbose: Prints every failure, and debug logs.
  quiet: Prints only the summary.
  parallel_test_cases: Cases at once. 8 by default, or 1 for local and ollama.
  repeat: *repeat
  confirm: Whether a gate retests the cases that newly fail. True by default. Set it to false if the agent's calls have side effects.
  retries: How often a call is made again after a transient error. 2 by default, and 0 turns retries off.
  rate_limit_timeout: Seconds for which an account may refuse every call with a rate limit before the run stops. 180 by default.
  trace_timeout: Seconds to wait for a service's spans after its answer. 15 by default.
Runtime:
  max_turns: The most replies to one message. Past it the case fails. 20 by default.
  effort: How hard a reasoning model thinks.
  max_budget_usd: The most that one case may cost. Past it the attempt breaks.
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
  budget_tokens: The most tokens to think with.
