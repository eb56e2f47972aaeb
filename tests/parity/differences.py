"""Where kube-scheduler departs from the API's definition, and Berth does not follow it.

Such a case is not skipped. Berth is given the pod as kube-scheduler understands it, and must then
agree on every node, which shows that the departure is the only cause.
"""

import copy

from tests.parity.pods import REQUIRED


def as_kube_scheduler_reads(pod):
    """It also tries the new pod's namespace selectors on no labels at all.

    So one made only of NotIn and DoesNotExist selects every namespace.
    """
    pod = copy.deepcopy(pod)
    for kind in ("podAffinity", "podAntiAffinity"):
        for term in pod["spec"].get("affinity", {}).get(kind, {}).get(REQUIRED, ()):
            selector = term.get("namespaceSelector")
            if selector and not selector.get("matchLabels"):
                operators = {each["operator"] for each in selector["matchExpressions"]}
                if operators <= {"NotIn", "DoesNotExist"}:
                    term["namespaceSelector"] = {}
    return pod
