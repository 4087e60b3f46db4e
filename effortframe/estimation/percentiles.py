"""Benchmarks in the manner of ISBSG: percentiles of effort per unit of size, and a bid's place among them."""

import numpy as np
import polars as pl

from effortframe.core.arrays import members
from effortframe.data.encoding import encode, encode_like, group_label, groups, positive_column
from effortframe.data.names import Columns, Frame, chosen, eager, refuse_overwrite
from effortframe.errors import DataError, counted, warn
from effortframe.registry import check_count

PERCENTILES = {"p10": 0.1, "p25": 0.25, "median": 0.5, "p75": 0.75, "p90": 0.9}


def productivity(
    history: Frame, by: Columns = None, *, min_count: int = 5, bids: Frame | None = None, bid: str = "estimate"
) -> pl.DataFrame:
    """Effort per unit of size in each group: `n`, `p10`, `p25`, `median`, `p75` and `p90`.

    A group of fewer than `min_count` projects keeps its row, with null percentiles. Given `bids`, a frame with `size`,
    the `by` columns and the effort offered in the column `bid`, returns that frame with each bid's `rate`, its group's
    figures, and `percentile`: the share of its peers, from 0 to 100, that needed less effort per unit of size.

    >>> history = pl.DataFrame({"size": [10] * 5, "effort": [60, 70, 80, 90, 100]})
    >>> productivity(history).select("n", "p25", "median").row(0)
    (5, 7.0, 8.0)
    """
    check_count("min_count", min_count)
    frame = eager(history, "The history")
    names = chosen(frame, by)
    everything, offered_in = (
        encode(frame, [], ["effort", "size"], names),
        None if bids is None else eager(bids, "`bids`"),
    )
    past = everything.take(everything.measured & ~np.isnan(everything.size))
    if not len(past):
        raise DataError("The history has no project with both an effort and a size.")
    if len(past) < len(everything):
        warn(f"Left out {counted(len(everything) - len(past), 'project')} with no final effort or no size.")
    offers = [] if offered_in is None else [encode_like(offered_in, past, require=["size"], carry=[*names, bid])]
    cells, *offer_cells = groups(names, past, *offers)
    rates = past.effort / past.size
    figures = [
        pl.when(pl.len() >= min_count).then(pl.col("rate").quantile(share, "linear")).alias(name)
        for name, share in PERCENTILES.items()
    ]
    grouped = pl.DataFrame({"cell": cells, "rate": rates}).with_row_index("first").group_by("cell")
    table = grouped.agg(pl.col("first").first(), pl.len().cast(pl.Int64).alias("n"), *figures)
    if offered_in is None:
        refuse_overwrite(pl.DataFrame(schema=names), ["n", *PERCENTILES], "productivity")
        labels = [group_label(past.column(name)).gather(table["first"]).alias(name) for name in names]
        result = pl.DataFrame([*labels, *table.drop("cell", "first")])
        return result.sort(pl.nth(range(len(names))), nulls_last=True) if names else result
    offer, own = offers[0], offer_cells[0]
    offered, place = positive_column(offer, bid, gaps=True) / offer.size, np.full(len(offer), np.nan)
    peers = {cells[rows[0]]: np.sort(rates[rows]) for rows in members(cells) if len(rows) >= min_count}
    for rows in members(own):
        if (ordered := peers.get(own[rows[0]])) is not None:
            below, through = (
                np.searchsorted(ordered, offered[rows], "left"),
                np.searchsorted(ordered, offered[rows], "right"),
            )
            place[rows] = np.where(np.isnan(offered[rows]), np.nan, 50 * (below + through) / len(ordered))
    added = pl.DataFrame({"cell": own, "rate": offered, "percentile": place}, nan_to_null=True)[offer.source_order]
    added = added.join(table, on="cell", how="left", maintain_order="left").drop("cell", "first")
    refuse_overwrite(offered_in, added.columns, "productivity")
    return offered_in.hstack(added.with_columns(pl.col("n").fill_null(0)))
