"""What the steps of a cycle share. None of it holds capacity: the ledger does."""
