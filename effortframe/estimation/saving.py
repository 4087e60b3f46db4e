"""A fitted model in a file.

The file holds what went into the fit, never what came out, so no model's internals are part of the format. Every fit
is deterministic, so loading fits again, and checks the result against answers that the file carries.
"""

import io
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from effortframe.data.names import Columns, Frame
from effortframe.errors import DataError, Option, quietly, warn
from effortframe.estimation import witness
from effortframe.estimation.fitted import Fitted
from effortframe.estimation.verbs import fit
from effortframe.io import write
from effortframe.io.archive import Archive, is_archive, packed, unpacked
from effortframe.models import MODELS
from effortframe.models.base import Model, ModelLike
from effortframe.verb import Options, Verb

FORMAT = 1
_PLANS = ("forecast", "schedule")  # these also learn from the dates, which the file holds
File = str | os.PathLike[str]


def save(
    history: Frame,
    path: File,
    features: Columns = None,
    model: ModelLike = "auto",
    *,
    others: Frame | None = None,
    label: str | None = None,
) -> pl.DataFrame:
    """`fit(...).save(path)`, for SQL and the command line. One row says what the file holds."""
    fitted = fit(history, features, model, others=others, label=label)
    fitted.save(path)
    row = {"path": os.fspath(path), "model": repr(fitted.model), "projects": fitted.summary()["projects"]}
    return pl.DataFrame([row | {"columns": fitted.tables["history"].columns}])


def load(path: File) -> Fitted:
    """The model that `Fitted.save` wrote. Should its numbers have changed, a warning says by how much."""
    archive = opened(path)
    try:
        fitted, drift = _restored(archive)
        release = archive.manifest["effortframe"]
    except DataError as error:
        raise DataError(f"The saved model {path} cannot be restored. ", error) from None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise DataError(f"The saved model {path} is damaged ({error!r}). Restore it from a copy.") from None
    if drift > witness.TOLERANCE:
        warn(
            f"The saved model {path} does not give the numbers that it gave when it was saved: they differ by up to "
            f"{100 * drift:.3g}%. For the original ones, use effortframe {release}, which saved it, with "
            f"{archive.manifest.get('libraries')}."
        )
    return fitted


def opened(path: File) -> Archive:
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"Give the path of a saved model; got {type(path).__name__}.")
    if not is_archive(path):
        reason = "is not a saved model" if Path(path).expanduser().exists() else "does not exist"
        raise DataError(f"{path} {reason}. `fitted.save` writes one; `ef.read` and `ef.connect` open data.")
    archive = unpacked(Path(path).expanduser())
    if (found := archive.manifest.get("format")) not in range(1, FORMAT + 1):
        raise DataError(f"{path} has format {found!r}, and this release reads up to {FORMAT}. Upgrade effortframe.")
    return archive


def store(fitted: Fitted, path: File) -> None:
    """Nothing is written unless it loads again with the same numbers."""
    if not isinstance(path, str | os.PathLike):
        raise DataError(Option("path"), f" must be the name of a file; got {path!r}.")
    target = Path(path).expanduser()
    if target.is_file() and target.stat().st_size and not is_archive(target):
        raise DataError(f"{path} exists and is not a saved model, so it would be lost. Choose another name.")
    model, tables, checks = _spec(fitted.model), dict(fitted.tables), dict[str, witness.Answers]()
    with quietly():
        for number, new in enumerate(witness.questions(fitted)):
            with suppress(DataError):  # not every model can answer every question
                answers = witness.answers(fitted, new, ["estimate"] if checks else ["estimate", "portfolio"])
                checks[f"checks/{number}"], tables[f"checks/{number}"] = answers, new
    manifest = {
        "format": FORMAT,
        "effortframe": version("effortframe"),
        "libraries": ", ".join(f"{name} {version(name)}" for name in ("numpy", "polars", "scipy")),
        "model": model,
        "features": fitted.features,
        "label": fitted.label,
        "tables": list(fitted.tables),
        "checks": checks,
    }
    data = packed(Archive(manifest, tables))
    if not checks or _restored(unpacked(io.BytesIO(data)))[1] > witness.TOLERANCE:
        raise DataError(f"{fitted!r} cannot be shown to give the same numbers when it is loaded, so it is not saved.")
    write.save({target: data})


def ask(fitted: Fitted, verb: Verb, options: Options) -> pl.DataFrame:
    """A verb of SQL or the command line, with a saved model in place of the history."""
    refuse_unless_answered(verb)
    for name in options.keys() & {"features", "model", "others", "label"}:
        raise DataError("A saved model has its history, features and options already. Leave out ", Option(name), ".")
    if verb.name not in _PLANS:
        return verb.table(getattr(fitted, verb.name)(**options))
    if fitted.borrows and "others" not in verb.parameters:
        raise DataError(f"{verb.name} cannot borrow from other organisations, as this saved model does.")
    tables = dict(fitted.tables)
    return verb.table(
        verb.function(tables.pop("history"), features=fitted.features, model=fitted.model, **tables, **options)
    )


def refuse_unless_answered(verb: Verb) -> None:
    if not verb.new or not (hasattr(Fitted, verb.name) or verb.name in _PLANS):
        raise DataError(f"{verb.name} needs a history, and this is a saved model.")


def _restored(archive: Archive) -> tuple[Fitted, float]:
    """The model, and how far its answers are from those on file."""
    manifest, tables = archive
    spec = dict(manifest["model"])
    kind = MODELS[spec["method"]]
    _refuse_foreign(kind)
    # JSON has no tuples, so a default would come back looking changed.
    defaults = {own.name: own.default for own in fields(kind) if isinstance(own.default, tuple)}
    spec |= {name: default for name, default in defaults.items() if spec.get(name) == list(default)}
    with quietly():  # whoever saved it has seen these
        given = {name: tables[name] for name in manifest["tables"]}
        fitted = fit(given["history"], manifest["features"], spec, others=given.get("others"), label=manifest["label"])
        checks = manifest["checks"].items()
        return fitted, max(witness.drift(then, witness.answers(fitted, tables[name], then)) for name, then in checks)


def _spec(model: Model) -> Any:
    """With every option, so that a new default does not change it."""
    _refuse_foreign(type(model))
    options = {own.name: getattr(model, own.name) for own in fields(model)}
    return json.loads(json.dumps({"method": model.method, **options}, default=_plain))


def _refuse_foreign(kind: type[Model]) -> None:
    name = kind.__name__.lower()
    if name == "sklearn" or name not in MODELS or MODELS[name] is not kind:
        raise DataError(
            "Only effortframe's own models can be saved: a scikit-learn regressor or a model of yours is code, which "
            "the file never holds. Keep the history and your script, or pickle the fitted model for your own use."
        )


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping | Sequence):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise DataError(f"The model's option {value!r} cannot be saved. Give it as text, a number or a list.")
