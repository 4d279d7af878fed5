"""Everything that moves money: costs, rules, orders, the ledger and the loops that step it."""
