"""Answer `harness.peer`'s calls to one file of this folder, in the peers' environment."""

import os
import pickle
import sys
from importlib import import_module

from harness import describe

answers = os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # the peers print as they please
module = f"peers.{sys.argv[1]}"
while sys.stdin.buffer.peek(1):
    function, arguments, keywords = pickle.load(sys.stdin.buffer)
    try:
        answer = getattr(import_module(module), function)(*arguments, **keywords)
    except Exception as error:
        answer = describe(error)
    pickle.dump(answer, answers)
    answers.flush()
