"""What each queue is entitled to and has used: limits, shares, turns and history."""
