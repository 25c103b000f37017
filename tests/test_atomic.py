import pytest

from jeffreys.atomic import replacing
from jeffreys.errors import InputError


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "report.html").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_link_and_a_private_mode_survive(tmp_path):
    (path := tmp_path / "report.html").touch(0o600)
    (link := tmp_path / "link.html").symlink_to(path)
    with replacing(link) as scratch:
        scratch.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
    assert link.is_symlink()


@pytest.mark.parametrize(
    ("name", "message"),
    [("no/out.csv", "folder does not exist"), (".", "is a folder"), ("x" * 300, "too long")],
    ids=["no folder", "folder", "long"],
)
def test_a_path_that_cannot_be_written_says_why(tmp_path, name, message):
    with pytest.raises(InputError, match=message), replacing(tmp_path / name):
        pass
    assert not list(tmp_path.iterdir())
