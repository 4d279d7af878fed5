"""Features, the environments and the backtest, all on the one ledger."""
