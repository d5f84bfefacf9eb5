"""Makers of test data."""

import io
import warnings
import zipfile

from hypothesis import settings

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)


def zipped(files, year=2020, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as written, warnings.catch_warnings(action="ignore"):
        for name, content in files.items() if isinstance(files, dict) else files:
            written.writestr(zipfile.ZipInfo(name, (year, 1, 2, 3, 4, 6)), content, compression)
    return stream.getvalue()
