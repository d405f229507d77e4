"""`holodeck test view` beside `promptfoo view` and `inspect view`: how soon can results be read?"""

import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks.harness import require
from benchmarks.processes import dashboard, listening, viewer_link
from tests.support.project import free_port

CASES = 30
Figures = dict[str, float]

# Timed inside the page, since a busy page is slow to answer the driver. Text is unseen until its font has loaded.
_NOTE_WHEN_READABLE = """(() => {
  const [selector, pattern] = %s;
  const says = (node) => node.checkVisibility({ opacityProperty: true }) && new RegExp(pattern).test(node.textContent);
  const isReadable = () => [...document.querySelectorAll(selector)].some(says) && document.fonts.status === "loaded";
  const done = () => (window.readAt = Date.now());
  // A timer set in a frame's callback fires once that frame is painted.
  const look = () => requestAnimationFrame(() => (isReadable() ? setTimeout(done) : look()));
  look();
})()"""
_WRITE_INSPECT_LOGS = f"""
import sys, tempfile, uuid
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import match

answer = ModelOutput.from_content("mockllm", "It left today.")
answer.usage = ModelUsage(input_tokens=10, output_tokens=5, total_tokens=15)
model = get_model("mockllm/model", custom_outputs=[answer] * {CASES})
samples = [Sample(f"Where is order {{n}}?", target="It left today.") for n in range({CASES})]
with tempfile.TemporaryDirectory() as scratch:
    [done] = eval(Task(samples, scorer=match(), name="orders"), model, log_dir=scratch, display="none")
    log = read_eval_log(done.location)
assert log.status == "success", log.error
for number in range(int(sys.argv[2])):
    log.eval.eval_id = log.eval.run_id = log.eval.task_id = uuid.uuid4().hex[:22]
    name = f"2027-01-01T00-{{number // 60:02}}-{{number % 60:02}}_orders_{{log.eval.task_id}}.eval"
    write_eval_log(log, f"{{sys.argv[1]}}/{{name}}")
"""

Sign = tuple[str, str]
"""A selector, and a pattern that the text of something which it matches must hold."""

_SUMMARY: Sign = (".hd-figures", rf"\d+ of {CASES} passed")
_PAGES: dict[str, tuple[str, Sign]] = {
    "Summary": ("Summary?", _SUMMARY),
    "Explorer": ("Explorer?case=case+9&", (".hd-attempt h2", "case 9")),
    "Compare": ("Compare?", (".hd-attempt h2", "case")),
}
_PROMPTFOO: Sign = ("table td", "left today")
_INSPECT: Sign = ('[role="row"]', "mockllm")


def time_holodeck(browser: Browser, folder: Path) -> Figures:
    """From the command, and then for a link to each page. `interactive` is when Summary's filters take input."""
    with _profile(browser, _SUMMARY) as first, dashboard(folder) as (server, url):
        link = viewer_link(server, url)
        figures = {"seconds": _read(first, link) - _wall_time(server.started)}
        first.wait_for_selector(".js-plotly-plot")
        first.close()
        for name, (path, sign) in _PAGES.items():
            figures[name] = _visit(browser, link.replace("/?", f"/{path}"), sign)
        figures["interactive"] = _visit(browser, link, ('#root [data-testid="stMultiSelect"]', "Model"))
    return figures


def time_promptfoo(browser: Browser, command: Sequence[object], folder: Path, env: dict[str, str]) -> Figures:
    """Until the newest eval's table has answers in it."""
    port = free_port()
    return _time_peer(browser, [*command, "view", "-n", "-p", port], folder, env, port, "eval", _PROMPTFOO)


def time_inspect(browser: Browser, home: Path, logs: Path, env: dict[str, str]) -> Figures:
    """Until the list of logs has a filled row."""
    port = free_port()
    command = [home / "bin" / "inspect", "view", "start", "--log-dir", logs, "--port", port]
    return _time_peer(browser, command, logs.parent, env, port, "", _INSPECT)


def write_inspect_logs(home: Path, folder: Path, count: int) -> None:
    """One eval of Inspect's mock model, saved under this many ids."""
    done = subprocess.run([home / "bin" / "python", "-c", _WRITE_INSPECT_LOGS, folder, str(count)], cwd=folder)
    require(done.returncode == 0, "Inspect AI wrote no logs.")


def _time_peer(
    browser: Browser, command: Sequence[object], folder: Path, env: dict[str, str], port: int, path: str, sign: Sign
) -> Figures:
    url = f"http://localhost:{port}/{path}"
    with _profile(browser, sign) as first, listening(command, folder, port, env) as server:
        launch = _read(first, url) - _wall_time(server.started)
        first.close()
        again = _visit(browser, url, sign)
    return {"seconds": launch, **dict.fromkeys(_PAGES, again)}


def _visit(browser: Browser, url: str, sign: Sign) -> float:
    with _profile(browser, sign) as page:
        started = time.time()
        return _read(page, url) - started


@contextmanager
def _profile(browser: Browser, sign: Sign) -> Iterator[Page]:
    with browser.new_context(viewport={"width": 1440, "height": 1000}) as profile:
        profile.add_init_script(_NOTE_WHEN_READABLE % list(sign))
        yield profile.new_page()


def _read(page: Page, url: str) -> float:
    """Return the time of day at which the results were on screen."""
    page.goto(url, wait_until="commit", timeout=120_000)
    return page.wait_for_function("() => window.readAt", polling=100, timeout=120_000).json_value() / 1000


def _wall_time(counter: float) -> float:
    return counter + time.time() - time.perf_counter()
