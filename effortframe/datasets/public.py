"""The public research data sets, prepared. They are downloaded on first use, and are not part of the package."""

import os
import tomllib
from pathlib import Path
from typing import NamedTuple

import polars as pl

from effortframe.data.names import ROLES
from effortframe.data.prepare import prepare
from effortframe.errors import DataError, unknown
from effortframe.io.read import read


class DataSet(NamedTuple):
    """`features` are those known before a project starts. `columns` maps the file's names to their roles."""

    credit: str
    unit: str
    columns: dict[str, str]
    numbers: list[str]
    categories: list[str]

    @property
    def features(self) -> list[str]:
        return ["size", *self.numbers, *self.categories]


PUBLIC = {
    "albrecht": DataSet(
        "Albrecht and Gaffney 1983",
        "thousand hours",
        {"effort": "Effort", "size": "AdjFP"},
        ["Input", "Output", "Inquiry", "File"],
        [],
    ),
    "china": DataSet(
        "Yun 2010; PROMISE repository",
        "hours",
        {"id": "ID", "effort": "Effort", "size": "AFP"},
        ["Input", "Output", "Enquiry", "File", "Interface", "Added", "Changed", "Deleted"],
        ["Resource"],
    ),
    "cocomo81": DataSet(
        "Boehm 1981",
        "person-months",
        {"effort": "actual", "size": "loc"},
        [
            "rely",
            "data",
            "cplx",
            "time",
            "stor",
            "virt",
            "turn",
            "acap",
            "aexp",
            "pcap",
            "vexp",
            "lexp",
            "modp",
            "tool",
            "sced",
        ],
        [],
    ),
    "desharnais": DataSet(
        "Desharnais 1989; PROMISE repository",
        "hours",
        {"id": "Project", "effort": "Effort", "size": "PointsAdjust"},
        ["TeamExp", "ManagerExp", "Transactions", "Entities", "Envergure"],
        ["Language"],
    ),
    "kemerer": DataSet(
        "Kemerer 1987",
        "person-months",
        {"id": "ID", "effort": "EffortMM", "size": "AdjFP"},
        ["RAWFP"],
        ["Language", "Hardware"],
    ),
    "kitchenham": DataSet(
        "Kitchenham, Pfleeger, McColl and Eagan 2002",
        "hours",
        {"id": "Project", "effort": "Actual.effort", "size": "Adjusted.function.points", "start": "Actual.start.date"},
        [],
        ["Project.type", "Client.code"],
    ),
    "maxwell": DataSet(
        "Maxwell 2002",
        "hours",
        {"effort": "Effort", "size": "Size"},
        ["Nlan", *(f"T{number:02}" for number in range(1, 16))],
        ["App", "Har", "Ifc", "Source", "Telonuse"],
    ),
    "sip": DataSet(
        "Jones and Cullum 2019",
        "hours",
        {
            "id": "TaskNumber",
            "effort": "HoursActual",
            "size": "HoursEstimate",
            "start": "StartedOn",
            "finish": "CompletedOn",
        },
        ["Priority"],
        ["Category", "SubCategory", "ProjectCode", "AssignedToID"],
    ),
    "usp05": DataSet(
        "Li and Ruhe; CC BY-SA 3.0",
        "hours",
        {"effort": "Effort", "size": "UFP"},
        ["IntComplx", "DataFile", "DataEn", "DataOut", "AppExpr"],
        ["ObjType", "TeamSize", "DBMS", "AppType"],
    ),
}

# Those whose size is in function points, with the hours in their unit of effort. A person-month is Boehm's.
HOURS = {"albrecht": 1000, "china": 1, "desharnais": 1, "kemerer": 152, "kitchenham": 1, "maxwell": 1}


class History(pl.DataFrame):
    """A DataFrame that also knows its honest `features` and its `credit`."""

    features: list[str]
    credit: str


def load(name: str, *, all_columns: bool = False) -> History:
    """A public data set, prepared. Read `.features` and `.credit` from the result.

    It has only the columns known before a project starts, unless `all_columns`: others give the effort away.
    The file comes from the folder that `EFFORTFRAME_DATA` names, or else from a download that is checked and cached.
    """
    if name not in PUBLIC:
        raise unknown("data set", name, PUBLIC)
    about = PUBLIC[name]
    frame = _sip() if name == "sip" else read(_file(f"{name}.arff"))
    frame = frame.with_columns(pl.col(about.numbers).cast(pl.Float64))
    if "id" not in about.columns:
        frame = frame.select(pl.int_range(1, pl.len() + 1).alias("project_id"), pl.all())
    if name == "usp05":  # a size of 0 there means that nobody counted
        frame = frame.with_columns(pl.col("UFP").cast(pl.Float64).replace(0, None))
    if name == "kitchenham":
        frame = frame.with_columns(finish_date=pl.col("Actual.start.date") + pl.duration(days="Actual.duration"))
    roles = about.columns
    codes = [column for column in about.categories if frame[column].dtype != pl.String]
    frame = prepare(
        frame,
        id=roles.get("id"),
        effort=roles["effort"],
        size=roles["size"],
        start=roles.get("start"),
        finish=roles.get("finish"),
        categorical=codes,
    )
    honest = dict.fromkeys([*ROLES, *about.features, "First.estimate"])  # the last is Kitchenham's managers' own
    history = History(frame if all_columns else frame.select(column for column in honest if column in frame.columns))
    history.features, history.credit = about.features, about.credit
    return history


def reference() -> pl.DataFrame:
    """Six public data sets for `others`: `project_id`, `effort` in hours, `size` in function points, and `source`."""
    return pl.concat(
        load(name).select(
            pl.format("{}-{}", pl.lit(name), "project_id").alias("project_id"),
            pl.col("effort").cast(pl.Float64) * hours,
            pl.col("size").cast(pl.Float64),
            source=pl.lit(name),
        )
        for name, hours in HOURS.items()
    )


def _sip() -> pl.DataFrame:
    """One row per task. A completion that was logged before the start leaves the start unknown."""
    tasks, dates = (
        read(_file(f"sip-{part}.csv")).unique("TaskNumber", keep="first", maintain_order=True)
        for part in ("tasks", "dates")
    )
    return (
        tasks.drop("DeveloperID", "DeveloperHoursActual", "DeveloperPerformance")
        .join(dates, on="TaskNumber", how="left", maintain_order="left")
        .with_columns(pl.when(pl.col("StartedOn") <= pl.col("CompletedOn")).then("StartedOn"))
    )


def sources() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("sources.toml").read_text("utf-8"))


def _file(name: str) -> Path:
    source = sources()[name]
    if folder := os.environ.get("EFFORTFRAME_DATA"):
        if not (path := Path(folder) / name).is_file():
            raise DataError(f"EFFORTFRAME_DATA names {folder}, which has no {name}. Save {source['url']} as {path}.")
        return path
    import pooch

    cache = Path(pooch.os_cache("effortframe"))
    try:
        return Path(pooch.retrieve(source["url"], f"sha256:{source['sha256']}", fname=name, path=cache))
    except (OSError, ValueError) as error:
        raise DataError(
            f"Could not download {name} ({type(error).__name__}). Save {source['url']} as {cache / name}, "
            "or put it in a folder and name that folder in EFFORTFRAME_DATA."
        ) from error
