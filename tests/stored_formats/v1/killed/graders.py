import os
import signal
import time


def passes(ctx):
    if os.environ.get("INTERRUPT"):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(1)
    return True
