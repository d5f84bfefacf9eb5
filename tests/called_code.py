"""Modules for lanes to call, which the tests of `call` and `each` share. They put off slow imports."""

LOGIC = """
    import collections, enum, os, sys, time

    class Size(enum.Enum):
        BIG = "big"

    Pair = collections.namedtuple("Pair", "left size")

    def rich():
        import dataclasses, datetime, pathlib

        Answer = dataclasses.make_dataclass("Answer", ["pair", "day", "file"])
        print("thinking")
        os.system("echo a child too")
        return Answer(Pair(1, Size.BIG), datetime.date(2026, 1, 2), pathlib.Path("a/b"))

    def echo(*args, **keywords):
        return [args, keywords]

    async def loop_id(_row):
        import asyncio

        return id(asyncio.get_running_loop())

    def half(n):
        return n / 2

    def odd():
        return {"all tags": [Pair(1, {1})]}

    class Bunch(Pair):
        def _asdict(self):
            return {"left": self.left, "size": self.size, "_private": object()}

    def bunch():
        return Bunch(1, Size.BIG)

    def wide():
        return type("longdouble", (), {"__module__": "numpy", "tolist": lambda self: self})()

    def dies(row):
        if row == "exit":
            sys.exit(0)
        if row == "vanish":
            os._exit(0)
        if row == "abort":
            os.abort()
        if row == "hang":
            time.sleep(60)
        return row
"""
BOT = """
    import itertools, json, os, sys, time

    def touch(name):
        open(name, "w").close()

    async def pause():
        import asyncio

        await asyncio.sleep(0)

    def wait_for(name):
        while not os.path.exists(name):
            time.sleep(0.01)

    def same(n):
        return n

    def overtaken(n):
        "Row 1 ends only after row 4 has begun."
        touch(f"began{n}")
        if n == 1:
            wait_for("began4")
        return n

    async def overtaken_async(n):
        await pause()
        return overtaken(n)

    def refused_once(n):
        with open("calls", "a") as log:
            log.write(f"{n}\\n")
        if n == 2 and not os.path.exists("refused"):
            touch("refused")
            raise OSError("HTTP 429")
        if n == 3:
            raise KeyError("no such model")
        return "429" if n == 4 else n

    async def refused_once_async(n):
        return refused_once(n)

    def always_refused(n):
        time.sleep = lambda seconds: open("pauses", "a").write(f"{seconds}\\n")
        raise OSError("HTTP 429")

    def ends(n, way):
        if n == 2:
            wait_for("began4")
            if way == "orphan" and not os.fork():
                time.sleep(60)
            {"exit": sys.exit, "hang": lambda _: time.sleep(60)}.get(way, os._exit)(3 * (way != "vanish"))
        touch(f"began{n}")
        return n

    def numbers():
        yield from (1, 2)

    async def numbers_async():
        for number in (1, 2):
            await pause()
            yield number

    def endless():
        yield from itertools.count()

    def exact():
        import decimal, uuid

        return [decimal.Decimal("0.10"), uuid.UUID(int=1)]

    if __name__ == "__main__":
        print(globals()[sys.argv[1]](json.load(sys.stdin)), end="")
"""
GRADING = """
    def close(row):
        return int(row["output"]) == row["input"]

    async def close_async(row):
        return close(row)

    def broken(row):
        return 1 / (row["input"] - 2)
"""
WAYS = ["call: 'bot:{}'", "call: 'bot:{}_async'", "command: [python3, bot.py, {}]"]
ANSWERED = "stages: {name: ok, expect: {path: $.error, absent: true}}"


def only(project, case):
    project.lane(f"cases: {{id: a, {case}}}")
    return project.run()["a"]
