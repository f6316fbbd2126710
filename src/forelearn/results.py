"""Reading the summary tables, which every later release must still open."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
lazy import pandas as pd

from forelearn.errors import InputError

FORMAT_VERSION = 2
METADATA_KEY = b"forelearn"


def read_provenance(path: str | Path) -> dict[str, Any]:
    """Return how a result table was made.

    Parameters
    ----------
    path : str or Path
        Such as "results/sampling/risks.parquet".

    Returns
    -------
    dict
        Its `format_version`, `settings`, `first_seed`, `seeds` and `packages`, among others.

    Raises
    ------
    InputError
        If the file is damaged, is not the workflow's, or has a later format.
    """
    try:
        metadata = pq.read_schema(path).metadata or {}
    except pa.ArrowInvalid as error:
        raise _damaged(path, error) from None
    if METADATA_KEY not in metadata:
        raise InputError(f"{path} is not a table that the workflow wrote: it has no provenance")
    provenance = json.loads(metadata[METADATA_KEY])
    if provenance["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} has format {provenance['format_version']}; upgrade forelearn")
    return provenance


def read_results(path: str | Path) -> pd.DataFrame:
    """Read a result table of any release so far, checking every page against its checksum.

    Parameters
    ----------
    path : str or Path
        Such as "results/sampling/risks.parquet".

    Raises
    ------
    InputError
        If the file is damaged, is not the workflow's, or has a later format.
    """
    read_provenance(path)
    try:
        return pq.read_table(path, page_checksum_verification=True).to_pandas()
    except (pa.ArrowInvalid, OSError) as error:
        raise _damaged(path, error) from None


def _damaged(path: str | Path, error: Exception) -> InputError:
    return InputError(f"{path} is damaged ({error}); copy it again, or delete it and run again")
