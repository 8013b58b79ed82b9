from blockwatt.engine.pricing.checksum import has_current_prices as has_current_prices
