"""The causal matrix that policies observe, and the check for look-ahead."""
