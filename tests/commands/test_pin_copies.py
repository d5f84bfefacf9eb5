"""`pin` stores no copy of an ignored file, a dotenv file or a private key, however a case reaches it."""

import io
import tarfile

import pytest

PEM = "-----BEGIN EC PRIVATE KEY-----\nzqvk-4711\n-----END EC PRIVATE KEY-----\n"
FILES = {
    ".gitignore": "data/\nout/\n",
    "data/people.csv": "name,pay\nzqvk-4711,91000\n",
    "data/people.json": '{"name": "zqvk-4711", "age": 4}',
    "data/rows.jsonl": '{"id": "zqvk-4711"}\n',
    "conf/prod.env": "KEY=zqvk-4711\n",
    "conf/settings": "KEY=zqvk-4711\n",
    "conf/key": PEM,
    "conf/key.der": b"\x30\x2e\x02\x01\x00\x30\x05zqvk-4711",
    "show.sh": "echo before; cat .env.local",
    ".env.local": "# local\nAPI_KEY=zqvk-4711-zqvk\n",
    "public.txt": "for everyone\n",
}


def stored(project):
    return b"".join(file.read_bytes() for file in project.root.glob("results/**/*") if file.is_file())


def tar_of(name, content):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


@pytest.fixture
def private(project):
    for name, content in FILES.items():
        project.write(name, content)
    project.write("bundle.tar", tar_of("app/.env", b"KEY=zqvk-4711\n"))
    project.write("data/notes.tar", tar_of("notes.txt", b"zqvk-4711\n"))
    (project / "link.csv").symlink_to("data/people.csv")
    (project / "linked").symlink_to("data")
    (project / "link.conf").symlink_to("conf/prod.env")
    project.git("init", "-q")
    return project


WAYS = [
    "check: sha_pin, file: data/people.csv",
    "check: sha_pin, file: data/people.json, select: $.name",
    "check: sha_pin, files: [data/*.csv, public.txt]",
    "check: sha_pin, files: [data/*.tar], format: archive",
    "check: sha_pin, for_each: {glob: data/*.csv}, file: $LANE_ITEM",
    "check: sha_pin, file: link.csv",
    "check: sha_pin, files: [linked/people.csv]",
    "check: equals, pin: true, file: data/people.json",
    "check: rows, pin: true, files: [data/*.jsonl], key: $.id, stages: [{name: s, expect: {path: $.id, matches: z}}]",
    "check: sha_pin, run: {command: cat data/people.csv}",
    "check: sha_pin, run: {command: cat, stdin: data/people.json}, format: json",
    "check: sha_pin, run: {command: 'cp data/people.csv $LANE_OUT'}, files: [$LANE_OUT/*]",
    "check: sha_pin, file: conf/prod.env",
    "check: sha_pin, file: link.conf",
    "check: sha_pin, file: conf/settings, format: dotenv",
    "check: sha_pin, run: {command: sh show.sh}",
    "check: sha_pin, run: {command: 'echo KEY=zqvk-4711 > $LANE_OUT/.env'}, file: $LANE_OUT/.env",
    "check: sha_pin, file: bundle.tar",
    "check: sha_pin, file: conf/key",
    "check: sha_pin, file: conf/key.der",
    "check: sha_pin, run: {command: 'echo key:; cat conf/ke?'}",
]


def test_no_way_to_a_private_file_leaves_a_copy_in_the_pin(private):
    private.lane("cases:\n" + "".join(f"  - {{id: c{number}, {way}}}\n" for number, way in enumerate(WAYS)))
    said = private.cli("pin", "t").out
    assert [file.name for file in private.root.glob("results/t/outputs/*") if b"zqvk" in file.read_bytes()] == []
    assert b"for everyone" in stored(private)
    assert "only the digest: it comes from a file that git ignores" in said
    assert {case.status for case in private.run().values()} == {"pass"}
    private.cli("verify", "--static")


@pytest.mark.parametrize("subject", ["file: out/a", "stream: stdout"])
def test_an_ignored_file_that_the_run_wrote_is_stored(private, subject):
    command = "mkdir -p out; echo written by the run > out/a; cat out/a"
    private.lane(f"cases: {{id: a, check: sha_pin, run: {{command: '{command}'}}, {subject}}}")
    private.cli("pin", "t")
    assert b"written by the run" in stored(private)


def test_a_copy_goes_once_git_ignores_its_file(project):
    project.write("data.txt", "zqvk-4711\n")
    project.lane("cases: {id: a, check: sha_pin, file: data.txt}")
    project.git("init", "-q")
    project.cli("pin", "t")
    assert b"zqvk" in stored(project)
    project.write(".gitignore", "data.txt\n")
    project.cli("pin", "t")
    assert b"zqvk" not in stored(project)


@pytest.mark.parametrize(("rule", "file"), [("results/", "results/t.json"), ("outputs", "results/t/outputs/a-")])
def test_pin_says_that_git_ignores_the_pin(project, rule, file):
    project.lane("cases: {id: a, check: sha_pin, run: {command: echo a}}")
    project.git("init", "-q")
    assert "git ignores" not in project.cli("pin", "t").out
    project.write(".gitignore", rule)
    assert f"warning: git ignores {file}" in project.cli("pin", "t", "-q").out
