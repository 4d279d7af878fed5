"""The account: costs, trading rules and the one compiled ledger."""
