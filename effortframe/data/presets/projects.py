"""An export of projects, one a row, under a preset's names."""

import polars as pl

from effortframe.data import isbsg
from effortframe.data.presets.definition import Preset
from effortframe.data.presets.headers import Headers
from effortframe.errors import Option, listing, warn


def imported(frame: pl.DataFrame, preset: Preset, headers: Headers) -> pl.DataFrame:
    """The export with known headers renamed, and the preset's words for a gap as null."""
    frame = frame.rename(preset.renames(frame.columns, headers))
    absent = [name for name in preset.expected if name not in frame.columns]
    if 0 < len(absent) < len(preset.expected):  # new projects have none of them
        warn(
            f"The export has no column for {listing(map(repr, absent))}. If it goes by another header, give that: ",
            Option("headers", {absent[0]: "..."}),
            ".",
            column=absent[0],
        )
    if preset.schema == "isbsg":
        texts = [name for name, dtype in frame.schema.items() if dtype in (pl.Categorical, pl.Enum)]
        frame = isbsg.respelt(frame.cast(dict.fromkeys(texts, pl.String)), preset.columns)
    return without_gaps(frame, preset)


def without_gaps(frame: pl.DataFrame, preset: Preset) -> pl.DataFrame:
    gaps = ["", *map(str.lower, preset.gaps)]
    texts = (column for column in frame if column.dtype == pl.String and column.name != "project_id" and preset.gaps)
    return frame.with_columns(text.set(text.str.to_lowercase().is_in(gaps).fill_null(False), None) for text in texts)
