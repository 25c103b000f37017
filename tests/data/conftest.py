import io
import warnings
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from jeffreys.data.reading import read
from jeffreys.errors import ReadingNotice


@pytest.fixture(scope="session")
def parse():
    """`jf.read` on a path, or on a file's content, without its warning."""

    def parse(content, **options):
        content = content.encode() if isinstance(content, str) else content
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ReadingNotice)
            return read(io.BytesIO(content) if isinstance(content, bytes) else content, **options)

    return parse


@pytest.fixture(scope="session")
def said():
    """A frame's notices, as one text."""
    return lambda frame: " ".join(n[0] for n in frame.attrs.get("jeffreys.notices", ()))


@pytest.fixture(scope="session")
def as_lists():
    """A frame's columns, with None for every missing cell."""
    return lambda frame: {
        name: [None if pd.isna(cell) else cell for cell in frame[name].tolist()] for name in frame
    }


@pytest.fixture(scope="session")
def teeth():
    return pd.read_csv(Path(__file__).parents[2] / "examples/toothgrowth.csv")


@pytest.fixture(scope="session")
def assert_teeth(teeth):
    def check(frame):
        assert {name: frame[name].tolist() for name in teeth} == teeth.to_dict("list")

    return check


@pytest.fixture(scope="session")
def zipped():
    """A zip archive of files, given by their names and contents."""

    def zipped(members):
        with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, member in members.items():
                archive.writestr(name, member)
        return content.getvalue()

    return zipped
