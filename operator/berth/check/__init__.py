"""What would go wrong if Berth served a cluster, or ran with a configuration."""
