from forelore.advice.check import check
from forelore.context import Context
from forelore.impact.backtest import backtest
from forelore.impact.hotspots import hotspots
from forelore.impact.partners import impact


class HistoryOperations(Context):
    """What git history says about a change."""

    impact = impact
    check = check
    hotspots = hotspots
    backtest = backtest
