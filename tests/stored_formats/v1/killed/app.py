import os
import signal


def answer(message):
    print(f"asked {message}")
    if message == os.environ.get("KILL_AT"):
        os.kill(os.getpid(), signal.SIGKILL)
    if message == "crash":
        raise ValueError("no answer")
    return message
