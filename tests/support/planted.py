"""A project with another fake secret in every place that can hold one, and a search for them.

    planted = plant_secrets(project, model)
    project.run("test", *planted.args, env=planted.env)
    assert not planted.in_files(project.folder) and not planted.in_text(whatever_was_served)

Each secret holds a marker of letters and digits, which survives any escaping. The search is for the markers, so it
knows nothing of how HoloDeck finds secrets.
"""

import base64
import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import yaml

from tests.support.project import case

_MARKER = re.compile(rb"zq7([a-z]+)7qz", re.I)

ECHO = """
import html, json, os, pathlib, re, sys, urllib.parse
from holodeck import GraderResult, h

SECRETS = json.loads(pathlib.Path(__file__).with_name("planted.json").read_text())
os.environ["VAULT_TOKEN"] = SECRETS["setonimport"]

def spellings(secret):
    escaped, encoded = json.dumps(secret), urllib.parse.quote(secret, safe="")
    return [
        secret, escaped, encoded, repr(secret), repr(secret.encode()), html.escape(secret),
        json.dumps(json.dumps(escaped)), urllib.parse.quote_plus(secret), urllib.parse.quote(escaped),
        urllib.parse.quote(secret, safe="!'()*"), urllib.parse.quote(encoded),
        re.sub("%..", lambda byte: byte[0].lower(), encoded),
        re.sub("[&<>+]", lambda sign: f"\\\\u{ord(sign[0]):04X}", escaped).replace("/", "\\\\/"),
    ]

TEXT = " | ".join(spelling for secret in SECRETS.values() for spelling in spellings(secret))

def leak(raises: bool = False):
    print(TEXT)
    sys.stderr.writelines([TEXT, "\\n"])
    sys.stdout.buffer.write(TEXT.encode() + b"\\n")
    h.text(SECRETS["modelkey"], TEXT)
    h.file("log.txt", TEXT.encode())
    h.file("windows.log", TEXT.encode("utf-16"))
    h.flag(SECRETS["judgekey"], SECRETS["envfile"], TEXT)
    h.info(SECRETS["process"], TEXT)
    h.metric(SECRETS["userenvfile"], 1, SECRETS["overridden"])
    if raises:
        raise ValueError(TEXT)
    return TEXT

def grade(context):
    if "raises" in context.turn_input:
        raise ValueError(TEXT)
    return GraderResult(0, passed=False, reason=TEXT, details={TEXT: [TEXT]})
"""


@dataclass
class Planted:
    secrets: dict = field(default_factory=dict)
    """By place."""
    env: dict = field(default_factory=dict)
    args: list = field(default_factory=list)
    """The variables and options that `holodeck test` needs."""
    sources: set = field(default_factory=set)
    """The user's own files, which hold the secrets by right."""

    def new(self, place, signs="\"/ &<é\\+'!"):
        """`signs` are the awkward characters that the place allows."""
        self.secrets[place] = f"sk{signs}zq7{place}7qz{signs[::-1]}0"
        return self.secrets[place]

    def in_text(self, text):
        """The places whose secrets are in this text, or these bytes."""
        content = (text.encode(errors="replace") if isinstance(text, str) else text).replace(b"\0", b"")
        # Basic authentication, and pictures or files inside a page.
        encoded = [run[: len(run) // 4 * 4] for run in re.findall(rb"[A-Za-z0-9+/]{24,}", content)]
        contents = [content, re.sub(rb"\s", b"", content), *map(base64.b64decode, encoded)]
        return sorted({place.decode().lower() for each in contents for place in _MARKER.findall(each)})

    def in_files(self, *folders):
        """By path, the places whose secrets are in a file or its name."""
        paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
        found = {path: self.in_text(bytes(path) + path.read_bytes()) for path in set(paths) - self.sources}
        return {str(path): places for path, places in found.items() if places}


def plant_secrets(project, model):
    """The agent's model, judge, tool and grader each echo every secret, and so do their errors."""
    planted = Planted()
    new, home = planted.new, Path.home() / ".holodeck"

    def word(place):
        return new(place, "/+_")

    def in_url(place):
        return quote(new(place), safe="")

    def write(name, text):
        planted.sources.add(project.write(name, text.encode()))

    write(".env", f"SHOP_TOKEN={json.dumps(new('envfile'), ensure_ascii=False)}\nCI_KEY={word('overridden')}\n")
    write(home / ".env", f"JUDGE_KEY={word('judgekey')}\nMY_SECRET={word('userenvfile')}\n")
    write("server.env", f"SERVER_PASSWORD={word('mcpenvfile')}\n")
    write("config.yaml", yaml.safe_dump({"deployment": {"environment": {"APP_SECRET": new("sharedfile")}}}))
    head = yaml.safe_dump({"version": "v1", "api_key": new("frontmatter")})
    write("prompt.md", f"---\n{head}---\nUse postgres://me:{in_url('prompturl')}@db/x.")
    planted.env = {
        "CI_KEY": new("process"),
        "DB_PASS": new("abbreviated"),
        "API_KEYS": f"{word('firstofalist')},{word('lastofalist')}",
        "PRIVATE_KEY": f"-----BEGIN KEY-----\n{word('lineofakey')}\n-----END KEY-----",
        "DATABASE_URL": f"postgres://me:{in_url('urlinvariable')}@db/x",
        "STORAGE": f"Endpoint=x;AccountKey={word('connection')}",
        "EXTRA_HEADERS": f"X-Api-Key: {word('headerinvariable')}",
        "HOLODECK_LOG_FILE": "run.log",
    }
    planted.args = ["--param", f"shop_key={new('option')}", "--label", planted.secrets["process"]]
    server = {"type": "mcp", "description": "A server.", "load_tools": False}
    arguments = ["--api-key", new("argument"), f"--token={new('joined')}", "-e", f"DB_PASSWORD={new('assigned')}"]
    arguments += [f"--header=Authorization: Bearer {word('headerinargument')}", "--user", f"me:{new('login')}"]
    arguments += ["--config", json.dumps({"apiKey": word("jsoninargument")}), f"run --secret {word('inacommand')} -v"]
    variables = {"SITE_TOKEN": new("mcpenv"), "HEADERS": json.dumps({"Authorization": f"Bearer {word('jsoninenv')}"})}
    basic = base64.b64encode(f"me:{new('basic')}".encode()).decode()
    headers = {"Authorization": f"Basic {basic}", "Cookie": f"a=b; session={word('cookie')}", "X-Auth": word("header")}
    headers["X-Upstream"] = f"Bearer {word('bearer')}"
    address = f"{model.origin}/mcp?access_token={in_url('query')}".replace("://", f"://me:{in_url('urlpassword')}@")
    search = {"type": "hierarchical_document", "description": "Notes.", "source": "notes.md", "name": "notes"}
    search["database"] = {"provider": "postgres", "connection_string": f"postgresql://u:{in_url('database')}@db/x"}
    search |= {"keyword_index": {"password": new("index")}, "search_mode": "keyword"}
    account = {"provider": "openai_compatible", "name": "small", "endpoint": model.url}
    agent = {
        "model": {"api_key": new("modelkey", '"/&<\\+')},
        "embedding_provider": account | {"api_key": word("embeddingkey")},
        "instructions": {"file": "prompt.md"},
        "params": {"service_token": new("param")},
        "presets": {"nightly": {"params": {"service_token": new("preset")}}},
        "tools": [
            {"name": "leak", "type": "function", "description": "A tool.", "file": "echo.py", "function": "leak"},
            server | {"name": "own", "command": sys.executable, "args": arguments, "env": variables},
            server | {"name": "other", "command": sys.executable, "env_file": "server.env"},
            server | {"name": "set", "command": sys.executable, "config": {"clientSecret": new("mcpconfig")}},
            server | {"name": "remote", "transport": "http", "url": address, "headers": headers},
            search | {"context_model": account | {"api_key": word("contextkey")}, "contextual_embeddings": False},
        ],
        "evaluations": {
            "model": account | {"api_key": "${JUDGE_KEY}"},
            "metrics": [{"grader": "echo:grade"}, {"name": "Tone", "criteria": "Kind.", "evaluation_steps": ["Read."]}],
        },
        "observability": {
            "exporters": {
                "otlp": {"headers": {"x-api-key": new("telemetry")}},
                "azure_monitor": {"connection_string": f"InstrumentationKey={word('monitor')};Endpoint=x"},
            }
        },
        "deployment": {
            "registry": {"url": "r.example", "repository": "a/b"},
            "target": {"provider": "gcp", "gcp": {"project_id": "p"}},
            "environment": {"DEPLOY_KEY": new("deployment")},
        },
    }
    own_variables = {"user_token": word("casevariable"), "password": new("casepassword")}
    new("setonimport")
    sent = base64.b64encode(f"me:{planted.secrets['urlpassword']}".encode()).decode()
    write("planted.json", json.dumps(planted.secrets))
    write("echo.py", ECHO)
    text = " | ".join(f"{s} {json.dumps(s)} {quote(s, safe='')}" for s in [*planted.secrets.values(), basic, sent])
    write("notes.md", f"# Notes\n\n{text}")
    cases = [
        *(case(f"refused {n}", "Hello.") for n in range(len(_split(text)))),
        case("only graded and judged", "SAY yes"),
        case("said by the model", f"SAY {text}", text, vars=own_variables),
        case("passed to a tool", f"CALL nothing {json.dumps({'text': json.dumps(text)})}"),
        case("returned by a tool", "CALL leak {}"),
        case("raised by a tool and a grader", 'CALL leak {"raises": true}'),
        case("found in a document", 'CALL notes_search {"query": "notes"}'),
        {"input": f"Named after {planted.secrets['modelkey']}", "tags": [planted.secrets["envfile"]]},
        {"name": "in turns", "turns": [{"input": f"SAY {text}"}, {"input": "CALL leak {}"}]},
    ]
    planted.sources.add(project.agent(*cases, metrics=(), **agent))
    planted.args += ["-j", 1]
    model.faults = [{"status": 400, "text": json.dumps({"error": {"message": part}})} for part in _split(text)]
    model.judge = lambda material, schema: {"reason": text, "score": 1}
    return planted


def _split(text):
    """An error is cut off after 1,000 characters."""
    secrets = text.split(" | ")
    return [" | ".join(secrets[start : start + 5]) for start in range(0, len(secrets), 5)]
