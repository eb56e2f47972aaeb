"""DRA devices: counted on all nodes at once, and searched exactly on one."""
