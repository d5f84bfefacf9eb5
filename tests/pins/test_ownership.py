"""`pin` replaces and deletes only what it made."""

import os

import pytest

from lanerunner.files.disk import slug

ONE = "cases: [{id: a, check: sha_pin, file: data}]\n"
TWO = "cases: [{id: a, check: sha_pin, file: data}, {id: b, check: sha_pin, file: data}]\n"
FOREIGN = ['{"accuracy": 0.9}\n', '{"loss": NaN}', '{"version": 3, "cases": []}', '{"a": 1}\n{"a": 2}\n', "notes", "{}"]


@pytest.fixture(autouse=True)
def lane(project):
    project.write("data", "one\n")
    project.lane(ONE)


@pytest.mark.parametrize("content", FOREIGN)
@pytest.mark.parametrize("file", ["results/t.json", "results/t/lane.json"])
def test_a_file_of_the_users_where_one_must_go_is_named_and_kept(project, file, content):
    project.write(file, content)
    assert file in project.cli("pin", "t", "--reason", "please", code=2).said
    assert project.read(file) == content
    assert [path for path in project.root.glob("results/**/*") if path.is_file()] == [project / file]


def test_the_users_other_files_and_folders_outlast_every_move(project):
    theirs = {
        "results/t/reference.json": '{"cases": ["gold"]}',
        "results/t/outputs/run-20240101": "precious",
        "results/.staging/draft": "precious",
        "results/.gitattributes": "*.bin filter=lfs\n",
        "results/metrics.json": '{"version": 2, "accuracy": 0.9}',
        "results/rows.json": '{"a": 1}\n{"a": 2}\n',
    }
    for file, content in theirs.items():
        project.write(file, content)
    project.lane(TWO)
    project.cli("pin", "t")
    project.lane("cases: [{id: c, check: text, file: data, contains: one}]")
    project.cli("pin", "t", "--reason", "fewer")
    project.cli("verify", "--static")
    assert {file: project.read(file) for file in theirs} == theirs
    assert os.listdir(project / "results/t/outputs") == ["run-20240101"]
    assert "* -text" in project.read("results/t/.gitattributes")


def test_an_empty_folder_stays(project):
    project.lane("cases: [{id: c, check: text, file: data, contains: one}]")
    (project / "results/t/outputs").mkdir(parents=True)
    project.cli("pin", "t")
    assert (project / "results/t/outputs").is_dir()


@pytest.mark.parametrize(
    "place", ["results/t.json", "results/t", "results/t/outputs", f"results/t/outputs/{slug('a')}"]
)
def test_a_link_is_neither_replaced_nor_written_through(project, place):
    (project / "elsewhere").mkdir()
    (project / place).parent.mkdir(parents=True, exist_ok=True)
    (project / place).symlink_to(project / "elsewhere")
    assert f"{place} is a link" in project.cli("pin", "t", code=2).said
    assert (project / place).is_symlink() and not os.listdir(project / "elsewhere")


def test_a_reference_or_a_list_of_removals_of_the_users_is_not_replaced(project):
    project.write("results/t/reference.json", "gold")
    project.write("results/t/removed.json", '{"row 7": "outlier"}')
    project.lane(TWO)
    project.cli("pin", "t")
    project.lane(ONE)
    assert "removed.json is not a file that" in project.cli("pin", "t", "--reason", "less", code=2).said
    project.lane(TWO.replace("]", ", {id: quick, check: budget, run: {command: ['true']}, wall: 1m}]"))
    assert "reference.json is not a file that" in project.cli("pin", "t", "--reference", code=2).said
    assert project.read("results/t/reference.json") == "gold"


def test_the_users_json_is_no_pin_but_one_written_over_a_pin_is_red(project):
    project.lane("cases: [{id: c, check: text, file: data, contains: one}]")
    project.write("results/t.json", '{"accuracy": 0.9}')
    project.cli("run")
    (project / "results/t.json").unlink()
    project.cli("pin", "t")
    project.write("results/t.json", '{"accuracy": 0.9}')
    assert "move it away" in project.cli("run", code=1).said
    project.cli("pin", "t", "--reason", "please", code=2)
    project.write("results/t.json", "garbage")
    project.cli("pin", "t", "--reason", "please")


def test_a_removed_json_that_holds_more_than_reasons_is_the_users(project):
    project.lane("cases: {id: a, check: sha_pin, run: {command: echo a}}")
    project.cli("pin", "t")
    project.write("results/t/removed.json", theirs := '{\n  "a": 3\n}\n')
    project.cli("pin", "t")
    assert project.read("results/t/removed.json") == theirs


def test_pin_writes_through_no_link_to_a_folder(project):
    project.lane("cases: {id: a, check: sha_pin, run: {command: echo a}}")
    project.write("mine/notes", "")
    (project / "results/t").mkdir(parents=True)
    (project / "results/t/outputs").symlink_to("../../mine")
    assert "results/t/outputs is a link" in project.cli("pin", "t", code=2).said
    assert [path.name for path in (project / "mine").iterdir()] == ["notes"]
