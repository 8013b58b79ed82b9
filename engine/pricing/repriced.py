"""A saved run whose views follow its viewer's prices and names."""

from pathlib import Path

from blockwatt.engine.pricing.checksum import has_current_prices
from blockwatt.engine.store.queries import Reader
from blockwatt.engine.store.read.code import BlockSymbols, Symbols
from blockwatt.engine.store.read.prices import pricing, spans_clusters
from blockwatt.engine.store.read.run import recording
from blockwatt.engine.store.saved import SavedRun
from blockwatt.engine.store.types import Pricing, Rows


class RepricedRun(SavedRun):
    """Changes cost nothing until a user's query comes. The typed readers never see them."""

    def __init__(self, path: Path, shown_as: str) -> None:
        super().__init__(path, shown_as)
        self._pricing: Pricing | None = None
        self._names: tuple[Symbols, BlockSymbols] | None = None
        self._sql: Reader | None = None
        self._is_stale = True

    def pricing(self) -> Pricing:
        return self._pricing or self.read(pricing())

    def set_pricing(self, pricing: Pricing) -> None:
        self._pricing, self._is_stale = pricing, True

    def set_names(self, symbols: Symbols, named: BlockSymbols) -> None:
        self._names, self._is_stale = (symbols, named), True

    def rows(self, query: str, limit: int | None) -> Rows:
        self._sql = self._sql or self.reader()
        if self._is_stale:
            self._show(self._sql)
            self._is_stale = False
        return self._sql.rows(query, limit)

    def _show(self, reader: Reader) -> None:
        # Not at the top: reports do without these, and most queries without the models.
        from blockwatt.engine.store.write import stand_ins

        if self._names:
            stand_ins.show_names(reader, *self._names)
        is_stale = self._pricing or not has_current_prices(self)
        if is_stale or (self._names and self.read(spans_clusters())):
            from blockwatt.engine.pricing.pricer import Pricer

            pricer = Pricer(self.pricing(), self.read(recording()).isa)
            stand_ins.show_prices(reader, pricer.everything(reader))
        elif self._names:
            from blockwatt.engine.pricing.pricer import stored_function_costs

            stand_ins.show_tables(reader, stored_function_costs(reader))
        stand_ins.show_views(reader)
