"""`df.effort.plot`: the charts, in Altair."""

from datetime import date

from effortframe.data.names import Columns, Frame, eager
from effortframe.reporting import charts, plan_charts, scenario_charts
from effortframe.reporting.vega import Chart, chart


class Plots:
    """Each method says which frame it draws. Chain Altair's own methods to restyle or save the result."""

    def __init__(self, frame: Frame) -> None:
        self._frame = eager(frame)

    def gaps(self, features: Columns = None) -> Chart:
        """A history's missing values, by column and row. On a long history a stripe stands for many rows."""
        return chart(charts.gaps(self._frame, features))

    def effort_by_size(self, new: Frame | None = None) -> Chart:
        """A history on log axes. Rows that `flag_outliers` flagged are marked, and so are the estimates in `new`."""
        return chart(charts.effort_by_size(self._frame, None if new is None else eager(new, "`new`")))

    def estimates(self, label: str | None = None) -> Chart:
        """The result of `estimate`: each estimate in its range, the largest first. `label` is a column of names."""
        return chart(charts.estimates(self._frame, label))

    def analogues(self, project: object = None) -> Chart:
        """The result of `analogues`, for one project (by default the first): its most similar past projects."""
        return chart(charts.analogues(self._frame, project))

    def what_if(self, project: object = None) -> Chart:
        """The result of `what_if`, for one project (by default the first): each scenario's estimate in its range."""
        return chart(scenario_charts.what_if(self._frame, project))

    def burn_up(self, history: Frame | None = None, deadline: date | None = None) -> Chart:
        """The result of `forecast`: the items done by each date, in a fan, after those lately finished in `history`."""
        return chart(plan_charts.burn_up(self._frame, None if history is None else eager(history), deadline))

    def s_curve(self, budget: float | None = None, *, level: float = 0.8) -> Chart:
        """The result of `portfolio`, with its `level`: the chance that each amount is enough, to its `quantiles`."""
        return chart(plan_charts.s_curve(self._frame, budget, level))

    def effort_by_duration(self, budget: float | None = None, deadline: float | None = None) -> Chart:
        """The result of `schedule`: each project's two ranges, and the limits. `deadline` is in days."""
        return chart(plan_charts.effort_by_duration(self._frame, budget, deadline))

    def actuals(self, model: str | None = None) -> Chart:
        """A backtest: actual effort against the estimate of one model, by default the first."""
        return chart(charts.actuals(self._frame, model))

    def models(self, metric: str = "mdmre") -> Chart:
        """A backtest: each model's score. `metric` is any column of `score`."""
        return chart(charts.models(self._frame, metric))

    def calibration(self, model: str | None = None, *, level: float = 0.8) -> Chart:
        """A backtest: how often one model's ranges held, from small estimates to large. `level` is the backtest's."""
        return chart(charts.calibration(self._frame, model, level))

    def productivity(self, by: Columns = None, *, min_count: int = 5) -> Chart:
        """A history: effort per unit of size in each group of at least `min_count` projects."""
        return chart(charts.productivity(self._frame, by, min_count))
