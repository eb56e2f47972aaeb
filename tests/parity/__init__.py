"""The differential test: may this pod go on this node? Asked of kube-scheduler and of Berth."""
