"""The child process: serve one GGUF file on loopback until the parent is gone."""

import json
import os
import sys

from holodeck.usercode.supervisor import exit_when_parent_is_gone

CONTEXT_TOKENS = 8192


def main() -> None:
    """Read the weights' path and a key from standard input, print the server's address, and serve."""
    # Read as the library loads. By default a thread spins for milliseconds on a sibling that other work has pushed
    # off its core, which makes replies several times slower on a busy machine. This costs nothing on an idle one.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    import xllamacpp

    config = json.loads(sys.stdin.buffer.readline())
    # llama.cpp writes to standard output too, so the address goes out on a copy of it.
    reply = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    params = xllamacpp.CommonParams()
    params.model.path = config["weights"]
    params.port = 0
    params.api_keys = [config["key"]]
    params.n_ctx = CONTEXT_TOKENS
    params.n_parallel = 1
    params.ui = False
    # llama.cpp counts physical cores, which halves the speed of a virtual machine with two threads.
    if (os.cpu_count() or 1) <= 4:
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = os.cpu_count() or 1
    server = xllamacpp.Server(params)
    print(server.listening_address, file=reply, flush=True)
    exit_when_parent_is_gone()


if __name__ == "__main__":
    main()
