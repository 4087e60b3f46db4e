"""The columns of each macro's result. DuckDB must know them before the verb runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from effortframe.bridge.calls import Call
from effortframe.data.names import ROLE_OPTIONS, ROLES
from effortframe.database import literal
from effortframe.errors import DataError
from effortframe.estimation.fitted import quantile_names
from effortframe.estimation.percentiles import PERCENTILES
from effortframe.imputation import IMPUTERS


class Ids(NamedTuple):
    """The type of `project_id` in one of the call's tables, or a list of that type."""

    table: str
    listed: bool = False


class Rewrite(NamedTuple):
    """Columns of the carrier in which the verb may change cells."""

    which: str  # a condition on the name `c`
    macro: str = "same"  # in verbs.sql: it gives the column its type in the result


@dataclass(frozen=True)
class Shape:
    adds: Mapping[str, str | Ids]
    carrier: str | None = None  # the table whose rows and columns come through
    rearranges: bool = False  # it may repeat or reorder the carrier's rows; any verb may leave some out
    groups: list[str] | None = None  # if given, the rows are groups, and only these columns come through
    rewrites: list[Rewrite] = field(default_factory=list)
    drops: str = ""  # a pattern for what an earlier run of the verb left
    renames: Mapping[str, str] = field(default_factory=dict)
    reads_all: bool = False  # otherwise it reads the roles, and the columns that its options name


def among(names: Any) -> str:
    listed = names if isinstance(names, list | dict) else [names]
    return f"effortframe_among(c, {literal(name for name in listed if isinstance(name, str))})"


def shape(call: Call) -> Shape:
    options, features = call.options, call.options.get("features")
    everything = features is None
    chosen = f"NOT {among([*ROLES[:2], *ROLES[3:], 'imputed'])}" if everything else among(features)
    match call.macro:
        case "prepare":
            return _prepared(options)
        case "quality":
            return Shape(_typed("passes:BOOLEAN failed_rules:VARCHAR[]"), "source", reads_all=True)
        case "missingness":
            return Shape(_typed("column:VARCHAR missing:BIGINT share"), reads_all=everything)
        case "missingness_patterns":
            return Shape(_typed("missing:VARCHAR[] rows:BIGINT share"), reads_all=everything)
        case "missingness_summary":
            figures = _typed("rows:BIGINT complete_cases:BIGINT share listwise_loss little_p_value")
            words = _typed("size_class mechanism share_class pattern recommendation reason", "VARCHAR")
            return Shape(figures | words, reads_all=everything)
        case "impute":
            own = {name: value for name, value in options.items() if name not in ("features", "method", "seed")}
            imputer = IMPUTERS.create(options.get("method", "auto"), **own)
            stacks = (imputer.copies or 1) > 1
            adds = _typed("imputed:VARCHAR[]" + (" imputation:BIGINT" if stacks else ""))
            filled = [] if imputer.drops_rows else [Rewrite(chosen, "filled")]
            return Shape(adds, "source", rearranges=stacks, rewrites=filled, reads_all=everything)
        case "imputed_cells":
            donors = Ids("donors" if "donors" in call.tables else "source", listed=True)
            cells: dict[str, str | Ids] = {
                "project_id": Ids("source"),
                **_typed("column value method", "VARCHAR"),
                "donors": donors,
            }
            return Shape(cells | {"imputation": "BIGINT"}, reads_all=everything)
        case "ampute":
            return Shape({}, "source", rewrites=[Rewrite(chosen)], reads_all=everything)
        case "compare_imputers":
            columns = (
                "method:VARCHAR cell_error category_error adjusted_r_squared mmre pred25 notes:VARCHAR rank:BIGINT"
            )
            return Shape(_typed(columns), reads_all=everything)
        case "flag_outliers":
            return Shape(_typed("is_outlier:BOOLEAN outlier_score outlier_reason:VARCHAR"), "source")
        case "drop_outliers":
            return Shape({}, "source")
        case "mantel_test":
            return Shape(_typed("n:BIGINT r p_value suits_analogy:BOOLEAN"))
        case "estimate" | "analogy":
            earlier = r"estimate|low|high|expected|notes|p_overrun|p[\d.]+"
            return Shape(_typed(f"{_figures(options)} notes:VARCHAR"), "new", drops=earlier)
        case "portfolio":
            return Shape(_typed(f"projects:BIGINT {_figures(options)} sum_of_estimates notes:VARCHAR"))
        case "analogues":
            columns = "rank:BIGINT distance weight effort size adjusted_effort kept:BOOLEAN reason:VARCHAR"
            return Shape({"project_id": Ids("new"), "analogue_id": Ids("source"), **_typed(columns)})
        case "explain":
            return Shape({"project_id": Ids("new"), **_typed("feature value typical factor:DOUBLE", "VARCHAR")})
        case "productivity" if "bids" in call.tables:
            return Shape(_typed(f"rate percentile n:BIGINT {' '.join(PERCENTILES)}"), "bids")
        case "productivity":
            return _grouped(f"n:BIGINT {' '.join(PERCENTILES)}", options.get("by"))
        case "fit":
            return Shape(_typed("term:VARCHAR coefficient std_error p_value low high scale:VARCHAR"))
        case "backtest":
            keys: dict[str, str | Ids] = {"model": "VARCHAR", "repeat": "BIGINT", "project_id": Ids("source")}
            return Shape(keys | _typed("fold:BIGINT effort estimate low high"))
        case "score":
            columns = "n:BIGINT mae mdae sa mmre mdmre mmer mdmer mbre mdbre pred25 bias coverage log_error"
            return _grouped(columns, options.get("by", "model"))
        case "compare":
            counts = _typed("model baseline", "VARCHAR") | _typed("n wins ties losses", "BIGINT")
            return Shape(counts | _typed("error baseline_error effect_size p_value p_holm verdict:VARCHAR"))
    raise DataError(f"There is no macro {call.macro!r}.")


def _typed(columns: str, default: str = "DOUBLE") -> dict[str, str | Ids]:
    """
    >>> _typed("n:BIGINT r")
    {'n': 'BIGINT', 'r': 'DOUBLE'}
    """
    return {name: kind or default for name, _, kind in (column.partition(":") for column in columns.split())}


def _figures(options: Mapping[str, Any]) -> str:
    overrun = [] if options.get("budget") is None else ["p_overrun"]
    return " ".join(["estimate low high expected", *quantile_names(options.get("quantiles", ())), *overrun])


def _grouped(columns: str, by: Any) -> Shape:
    names = by if isinstance(by, list) else [] if by is None else [by]
    return Shape(_typed(columns), "source", rearranges=True, groups=names, rewrites=[Rewrite(among(names))])


def _prepared(options: Mapping[str, Any]) -> Shape:
    if options.get("preset"):
        raise DataError("A preset applies when a file is loaded: effortframe load --preset isbsg.")
    if not isinstance(ordinal := options.get("ordinal"), dict | None):
        raise DataError("In SQL, `ordinal` gives each column's levels, lowest first: {risk: ['low', 'high']}.")
    kinds = {"text": options.get("categorical"), "rank": ordinal}
    rewrites = [Rewrite(among(names), macro) for macro, names in kinds.items() if names]
    named = {str(options[option]).strip(): role for option, role in ROLE_OPTIONS.items() if option in options}
    free = [role for role in ROLES if role not in named.values()]
    taken = {name.lower() for name in named}
    renames = named | {name: role for role in free for name in (role, role.replace("_", " ")) if name not in taken}
    return Shape({}, "source", rewrites=rewrites, renames=renames)
