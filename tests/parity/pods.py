"""Random parts of a pod. Each function adds one feature to the manifest that it is given.

Values come from small sets, so that exact fits, ties and matches are common.
"""

from tests import objects
from tests.objects import GPU, HOSTNAME, ZONE

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
NAMESPACES = {"red": {"team": "a"}, "green": {"team": "b"}, "blue": {}}
NODES = [f"n{index}" for index in range(7)]
NODE_LABELS = {
    ZONE: ["z1", "z2", "z3"],
    "rack": ["r1", "r2", ""],
    "cores": ["2", "8", "08", "1_0", "many"],
}
POD_LABELS = {"app": ["web", "db", "cache"], "rev": ["1", "2"]}
TAINT_KEYS = ["gpu", "spot"]
EFFECTS = ["NoSchedule", "NoExecute", "PreferNoSchedule"]
SANDBOXED = objects.manifest(
    "node.k8s.io/v1",
    "RuntimeClass",
    "sandboxed",
    handler="sandboxed",
    overhead={"podFixed": {"cpu": "750m", "memory": "512Mi"}},
)

_CPUS = ["0", "250m", "0.5", "1", "1001m", "1500m", "2", "999500u"]
_MEMORIES = ["512Mi", "1Gi", "1073741825", "1G", "2e9", "1.5Gi", "1073741823500m"]


def some(dice, values, most=2):
    return dice.sample(list(values), dice.randint(1, min(most, len(values))))


def labels(dice, choices, chance):
    return {key: dice.choice(values) for key, values in choices.items() if dice.random() < chance}


def plain(dice, name):
    namespace = dice.choices(list(NAMESPACES), [4, 1, 1])[0]
    own = labels(dice, POD_LABELS, 0.8)
    return objects.pod(name, namespace=namespace, labels=own, scheduler="default-scheduler")


def amounts(dice):
    return labels(dice, {"cpu": _CPUS, "memory": _MEMORIES}, 0.7)


def _resources(pod):
    return pod["spec"]["containers"][0].setdefault("resources", {})


def requests(dice, pod):
    _resources(pod)[dice.choice(["requests", "requests", "limits"])] = amounts(dice)
    if dice.random() < 0.3:
        pod["spec"]["containers"].append(objects.container("second", resources=amounts(dice)))


def other_resources(dice, pod):
    choices = {
        GPU: ["1", "2"],
        "ephemeral-storage": ["1Gi", "3Gi"],
        "hugepages-2Mi": ["4Mi", "8Mi"],
    }
    wanted = {name: dice.choice(choices[name]) for name in some(dice, choices)}
    pod["spec"]["containers"].append(objects.container("devices", "1m", resources=wanted))


def init_containers(dice, pod):
    _add_init(dice, pod, objects.container("init", resources=amounts(dice)))


def sidecars(dice, pod):
    _add_init(dice, pod, objects.sidecar(resources=amounts(dice)))
    _add_init(dice, pod, objects.container("setup", resources=amounts(dice)))


def _add_init(dice, pod, container):
    others = pod["spec"].setdefault("initContainers", [])
    others.insert(dice.randint(0, len(others)), container)


def overhead(dice, pod):
    pod["spec"]["runtimeClassName"] = SANDBOXED["metadata"]["name"]


def pod_resources(dice, pod):
    """The API server wants them no smaller than the containers', so this comes last."""
    spec = pod["spec"]
    for container in (*spec["containers"], *spec.get("initContainers", ())):
        container.pop("resources", None)
    if dice.random() < 0.5:
        _resources(pod)["requests"] = {"cpu": "250m", "memory": "512Mi"}
    spec["resources"] = {
        dice.choice(["requests", "limits"]): {
            name: dice.choice(["1", "2", "3"]) + ("Gi" if name == "memory" else "")
            for name in some(dice, ["cpu", "memory"])
        }
    }


def resizing(dice, pod):
    spec, status = pod["spec"], pod.setdefault("status", {})
    for kind in ("container", "initContainer"):
        status[f"{kind}Statuses"] = [
            {"name": each["name"], "allocatedResources": amounts(dice)}
            | ({"resources": {"requests": amounts(dice)}} if dice.random() < 0.8 else {})
            for each in spec.get(f"{kind}s", ())
        ]
    if reason := dice.choice(["", "Deferred", "Infeasible"]):
        status["conditions"] = [{"type": "PodResizePending", "status": "True", "reason": reason}]


def host_ports(dice, pod):
    port = {
        "containerPort": 80,
        "hostPort": dice.choice([80, 80, 443]),
        **labels(dice, {"protocol": ["TCP", "UDP"]}, 0.3),
        **labels(dice, {"hostIP": ["0.0.0.0", "10.0.0.1", "10.0.0.2", "::"]}, 0.6),
    }
    if dice.random() < 0.15:
        pod["spec"]["hostNetwork"] = True
        del port["hostPort"]
    if dice.random() < 0.6:
        pod["spec"]["containers"][0]["ports"] = [port]
    else:
        make = dice.choice([objects.container, objects.sidecar])
        _add_init(dice, pod, make("listener", ports=[port]))


def tolerations(dice, pod):
    for _ in range(dice.randint(1, 3)):
        toleration = dice.choice(
            [
                {"operator": "Exists"},
                {"key": dice.choice(TAINT_KEYS), "operator": "Exists"},
                {"key": dice.choice(TAINT_KEYS), "value": dice.choice(["", "yes"])},
                {"key": dice.choice(TAINT_KEYS), "operator": "Equal", "value": "yes"},
            ]
        )
        toleration |= labels(dice, {"effect": EFFECTS}, 0.5)
        pod["spec"].setdefault("tolerations", []).append(toleration)


def cordon_toleration(dice, pod):
    toleration = {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}
    toleration |= labels(dice, {"effect": EFFECTS}, 0.5)
    pod["spec"].setdefault("tolerations", []).append(toleration)


def node_selector(dice, pod):
    pod["spec"]["nodeSelector"] = {k: dice.choice(NODE_LABELS[k]) for k in some(dice, NODE_LABELS)}


def requirement(dice, choices):
    key = dice.choice(list(choices))
    operator = dice.choice(["In", "In", "NotIn", "Exists", "DoesNotExist"])
    values = {"values": some(dice, choices[key])} if operator.endswith("In") else {}
    return {"key": key, "operator": operator, **values}


def node_term(dice):
    expressions = [requirement(dice, NODE_LABELS) for _ in range(dice.choice([0, 1, 1, 1, 2]))]
    if dice.random() < 0.3:
        bound = dice.choice(["2", "4", "8", "1_0"])
        expressions.append(
            {"key": "cores", "operator": dice.choice(["Gt", "Lt"]), "values": [bound]}
        )
    term = {"matchExpressions": expressions}
    if dice.random() < 0.25:
        operator, name = dice.choice(["In", "NotIn"]), dice.choice(NODES)
        term["matchFields"] = [{"key": "metadata.name", "operator": operator, "values": [name]}]
    return term


def node_affinity(dice, pod):
    terms = [node_term(dice) for _ in range(dice.randint(1, 2))]
    affinity = pod["spec"].setdefault("affinity", {})
    affinity["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}


def _pod_selection(dice, key_fields):
    apps = {"app": POD_LABELS["app"]}
    selector = dice.choices(
        [
            {"matchLabels": labels(dice, apps, 1)},
            {"matchExpressions": [requirement(dice, apps)]},
            {},
            None,
        ],
        [6, 4, 1, 1],
    )[0]
    if selector is None:
        return {}
    keys = {dice.choice(key_fields): ["rev"]} if dice.random() < 0.25 else {}
    return {"labelSelector": selector, **keys}


def _pod_term(dice, pod, kind, **scope):
    term = _pod_selection(dice, ["matchLabelKeys", "mismatchLabelKeys"])
    term["topologyKey"] = dice.choice([HOSTNAME, HOSTNAME, ZONE, "rack"])
    if dice.random() < 0.25:
        term["namespaces"] = some(dice, NAMESPACES)
    terms = pod["spec"].setdefault("affinity", {}).setdefault(kind, {}).setdefault(REQUIRED, [])
    terms.append(term | scope)


def _namespace_selector(dice):
    teams = {"team": ["a", "b"]}
    by_label = {"matchLabels": labels(dice, teams, 1)}
    return dice.choice([{}, by_label, {"matchExpressions": [requirement(dice, teams)]}])


def affinity(dice, pod):
    for _ in range(dice.choice([1, 1, 2])):
        _pod_term(dice, pod, "podAffinity")


def anti_affinity(dice, pod):
    for _ in range(dice.choice([1, 1, 2])):
        _pod_term(dice, pod, "podAntiAffinity")


def affinity_across_namespaces(dice, pod):
    _pod_term(dice, pod, "podAffinity", namespaceSelector=_namespace_selector(dice))


def anti_affinity_across_namespaces(dice, pod):
    _pod_term(dice, pod, "podAntiAffinity", namespaceSelector=_namespace_selector(dice))


def spread(dice, pod, **options):
    pod["spec"]["topologySpreadConstraints"] = [
        {
            "topologyKey": key,
            "maxSkew": dice.choice([1, 1, 1, 2]),
            "whenUnsatisfiable": "DoNotSchedule" if hard else "ScheduleAnyway",
            **_pod_selection(dice, ["matchLabelKeys"]),
            **(options if hard else {}),
        }
        for index, key in enumerate(some(dice, [HOSTNAME, ZONE, "rack"]))
        for hard in [index == 0 or dice.random() < 0.7]
    ]


def spread_min_domains(dice, pod):
    """It matters only where no domain is empty, so this counts nearly every pod."""
    most = {"matchExpressions": [{"key": "app", "operator": "Exists"}]}
    spread(dice, pod, minDomains=dice.randint(2, 4), labelSelector=most)


def spread_affinity_policy(dice, pod):
    node_affinity(dice, pod)
    spread(dice, pod, **labels(dice, {"nodeAffinityPolicy": ["Honor", "Ignore"]}, 0.7))


def spread_taints_policy(dice, pod):
    spread(dice, pod, nodeTaintsPolicy=dice.choice(["Honor", "Honor", "Ignore"]))


def gates(dice, pod):
    pod["spec"]["schedulingGates"] = dice.choice([[], [{"name": "example.com/wait"}]])
