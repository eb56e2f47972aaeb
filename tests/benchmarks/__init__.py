"""`make bench`: Berth beside the real kube-scheduler, timed and checked from outside.

Both get the same objects, the administrator's credentials and their default settings, except that
kube-scheduler's client may make 5,000 requests a second. Each run has a fresh etcd and API server.
No kubelets or controllers run, since they would only take CPU from what is measured.
"""
