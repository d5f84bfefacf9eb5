"""A program that runs regular expressions for `regex_workers.py`. An alarm kills it if one takes too long."""

import marshal
import re
import signal
import sys


def answer(pattern: re.Pattern[str], replacement: str | None, text: str) -> str | None:
    """None if the pattern isn't found; otherwise the changed text, or an empty one if there is no replacement."""
    if replacement is None:
        return "" if pattern.search(text) else None
    changed, hits = pattern.subn(replacement, text)
    return changed if hits else None


def serve() -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    while True:
        pattern, flags, replacement, texts, seconds = marshal.load(sys.stdin.buffer)
        compiled, answers = re.compile(pattern, flags), []
        for text in texts:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            answers.append(answer(compiled, replacement, text))
        signal.setitimer(signal.ITIMER_REAL, 0)
        marshal.dump(answers, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
