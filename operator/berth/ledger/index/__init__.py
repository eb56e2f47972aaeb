"""The totals and indexes that the ledger keeps. Only the ledger changes them."""
