"""A git that fails is never taken for "not committed" or "no such file"."""

import pytest

from lanerunner.trees import git


def lose_object(project, name):
    digest = project.git("rev-parse", name)
    (project / f".git/objects/{digest[:2]}/{digest[2:]}").unlink()


def test_what_is_absent_is_none(project):
    assert git.head(project.root) is None
    project.git("init", "-q")
    assert git.head(project.root) is None
    project.write("folder/a", "a")
    first, second = project.commit(), project.commit()
    assert git.file_at(project.root, first, "folder/a") == b"a"
    assert git.file_at(project.root, first, "b") is None
    assert git.file_at(project.root, first, "folder") is None
    assert git.find_commit(project.root, "1" * 40) is None
    assert not git.is_ancestor(project.root, second, first)


@pytest.mark.parametrize(
    "question",
    [
        git.head,
        lambda root: git.commit_of(root, "HEAD"),
        lambda root: git.merge_base(root, "HEAD"),
        lambda root: git.is_ancestor(root, "HEAD", "HEAD"),
        lambda root: git.file_at(root, "HEAD", "a"),
    ],
)
def test_a_repository_that_git_refuses_is_an_error(project, monkeypatch, question):
    project.write("a", "a")
    project.commit()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(git.GitError, match="dubious ownership"):
        question(project.root)


@pytest.mark.parametrize("lost", ["HEAD:folder/a", "HEAD:folder"])
def test_a_file_that_git_cannot_read_is_not_an_absent_one(project, lost):
    project.write("folder/a", "a")
    commit = project.commit()
    lose_object(project, lost)
    with pytest.raises(git.GitError, match=r"fatal|error"):
        git.file_at(project.root, commit, "folder/a")
