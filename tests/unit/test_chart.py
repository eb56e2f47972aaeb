"""What the chart renders and refuses, with the real helm and no cluster."""

import asyncio
import json
import re
import subprocess
import tomllib

import pytest
import yaml

from berth.errors import SetupError
from berth.model.selectors import parse_selector
from berth.model.settings import Settings
from berth.model.times import parse_duration
from berth.sandbox.binaries import find_binaries
from berth.service import config
from tests import chart
from tests.helm import CHART, Helm, HelmError, by_name

ROOT = CHART.parents[1]
SCHEMA = json.loads((CHART / "values.schema.json").read_text())
NAMESPACE = "Namespace", "berth-system"
REST, GPU = {"nodeSelector": "pool!=gpu"}, {"nodeSelector": "pool=gpu"}


@pytest.fixture(scope="module")
def helm(tmp_path_factory):
    return asyncio.run(Helm.find(tmp_path_factory.mktemp("helm")))


def kustomized(folder):
    kubectl = asyncio.run(find_binaries()) / "kubectl"
    return by_name(subprocess.check_output([kubectl, "kustomize", folder], text=True))


def pod_of(objects, name="berth"):
    return objects["Deployment", name]["spec"]["template"]


def loaded(text, folder):
    (folder / "config.yaml").write_text(text)
    return config.load(folder / "config.yaml")


def settings_of(objects, folder, name="berth"):
    mounted = pod_of(objects, name)["spec"]["volumes"][0]["configMap"]["name"]
    return loaded(objects["ConfigMap", mounted]["data"]["config.yaml"], folder)


def pooled(**pool):
    return {"config": REST, "pools": {"gpu": pool | {"config": GPU | pool.get("config", {})}}}


def test_the_generated_files_are_current():
    paths = [each for name in chart.FOLDERS for each in (CHART / name).rglob("*.*")]
    found = {str(each.relative_to(CHART)): each.read_text() for each in paths}
    found["values.schema.json"] = (CHART / "values.schema.json").read_text()
    wanted = chart.generated()
    stale = sorted(path for path in found | wanted if found.get(path) != wanted.get(path))
    assert not stale, "run `python -m tests.chart`"


def test_the_chart_has_the_projects_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    described = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert described["version"] == described["appVersion"] == version


def test_the_packaged_chart_renders_the_kustomize_base(helm, tmp_path):
    helm("lint", "--strict", CHART)
    helm("package", CHART, "--destination", tmp_path)
    [package] = tmp_path.glob("*.tgz")
    objects, base = helm.render(None, "--include-crds", chart=package), kustomized(CHART.parent)
    assert objects[NAMESPACE]["metadata"].pop("annotations") == {"helm.sh/resource-policy": "keep"}
    assert objects == base

    del base[NAMESPACE]
    flags = "--include-crds", "--namespace=berth-system"
    monitored = helm.render({"monitoring": {"enabled": True}}, *flags, chart=package)
    assert monitored == base | kustomized(CHART.parent / "monitoring")


def test_the_schema_has_the_keys_of_the_settings():
    def keys(schema):
        return {
            key: "properties" in each and keys(each) for key, each in schema["properties"].items()
        }

    def names(values):
        return {key: isinstance(each, dict) and names(each) for key, each in values.items()}

    defaults = Settings().model_dump(mode="json", by_alias=True)
    assert keys(SCHEMA["definitions"]["config"]) == names(defaults)


@pytest.mark.parametrize(
    ("key", "parse", "texts"),
    [
        ("auditPeriod", parse_duration, "0|00|5|90s|1h30m|.5s|1.s|3µs|2w|5 m|5M|-1s|s||1s1|1e3s"),
        (
            "nodeSelector",
            parse_selector,
            "| |a|!a|a=|a = b|a==b,c!=d|a in (b, c),!d|a notin(b)|a in ()|x.io/y=z |a,|,a|a,,b|!a=b"
            "|a in b|a in (b|ain (b)|a:b|a=b=c|a=b c=d|a>1|! a|a=b/c|a in (b),c)",
        ),
    ],
)
def test_a_pattern_takes_what_its_parser_does(key, parse, texts):
    def parses(text):
        try:
            parse(text)
        except ValueError:
            return False
        return True

    schema = SCHEMA["definitions"]["config"]["properties"][key]
    pattern = re.compile(schema.get("anyOf", [schema])[0]["pattern"])
    assert [e for e in texts.split("|") if bool(pattern.search(e)) != parses(e)] == []


@pytest.mark.parametrize(
    "given",
    [
        Settings().model_dump(mode="json", by_alias=True),
        {
            "schedulerNames": ["volcano", "on"],
            "volumes": None,
            "scoring": {"weights": {"taints": 0, "balance": 0.00001}},
            "gangs": {"restartAfter": 0},
            "autoscaling": {"maxPlaceholders": 10_000_000},
            "leaderElection": {"leaseDuration": "1m", "renewDeadline": "59s999ms"},
        },
    ],
)
def test_berth_reads_the_configuration_as_it_was_given(given, helm, tmp_path):
    given = given | {"gangs": given["gangs"] | {"infer": []}}
    objects = helm.render({"config": given})
    assert settings_of(objects, tmp_path) == loaded(yaml.safe_dump(given), tmp_path)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("gangs: {startTimout: 5m}", "startTimout"),
        ("scoring: {strategy: binpack}", "strategy"),
        ("scoring: {weights: {taints: '3'}}", "taints"),
        ("starvation: {maxShare: 0}", "maxShare"),
        ("defragmentation: {maxMoves: 33}", "maxMoves"),
        ("auditPeriod: 30", "auditPeriod"),
        ("auditPeriod: 0s", "auditPeriod must be longer than 0"),
        ("fairShare: {halfLife: 0}", "halfLife must be longer than 0"),
        ("reservations: {keepEnded: 5300w}", "keepEnded is longer than 100 years"),
        ("leaderElection: {renewDeadline: 15000ms}", "but has 1s, 15s and 15s"),
        ("leaderElection: {retryPeriod: 0.5m}", "but has 30s, 10s and 15s"),
        ("nodeSelector: 'pool: gpu'", "nodeSelector"),
    ],
)
def test_what_would_stop_berth_is_refused_at_the_top_and_in_a_pool(text, named, helm, tmp_path):
    with pytest.raises(SetupError):
        loaded(text, tmp_path)
    bad = yaml.safe_load(text)
    for values, where in (({"config": bad}, "config"), (pooled(config=bad), "pools.gpu.config")):
        with pytest.raises(HelmError, match=f"{where}.*{named}"):
            helm.render(values)


def queues(**specs):
    return {"queues": specs}


REFUSED = {
    "replica": {"replica": 3},
    "memory": {"resources": {"limits": {"memory": "2GB"}}},
    "repository": {"image": {"repository": "example.com/berth:1"}},
    "schedulerNames": {"schedulerNames": ["My Scheduler"]},
    "are both set": {"schedulerNames": ["a"], "config": {"schedulerNames": ["b"]}},
    "namespace must be berth-system": {"config": {"leaderElection": {"namespace": "other"}}},
    "placeholderImage": {"config": {"reservations": {"placeholderImage": "it's"}}},
    "one admission policy": pooled(config={"reservations": {"placeholderImage": "other"}}),
    "has 1s, 20s and 18s": {
        "config": REST | {"leaderElection": {"leaseDuration": "30s", "renewDeadline": "20s"}},
        "pools": {"gpu": {"config": GPU | {"leaderElection": {"leaseDuration": "18s"}}}},
    },
    "berth and berth-gpu both have the scheduler name berth": pooled(schedulerNames=["berth"]),
    "no instance is primary": pooled() | {"schedulerNames": ["berth-cpu"]},
    "one must have berth": {"schedulerNames": ["volcano"], "config": GPU},
    " config.nodeSelector is needed": pooled() | {"config": {}},
    "pools.gpu.config.nodeSelector is needed": pooled() | {"pools": {"gpu": {}}},
    "the same nodeSelector": pooled(config=REST),
    "deserves": queues(a={"deserves": {"cpu": 1}}),
    "cpu": queues(a={"limit": {"cpu": "two"}}),
    "weight": queues(a={"weight": 0}),
    "Team_A": queues(Team_A={}),
    "maxRuntime must be at least 1s": queues(a={"maxRuntime": "0s"}),
    "whole number": queues(a={"budget": {"period": "1500ms", "hours": {}}}),
    "has h100 twice": queues(a={"flavors": [{"name": "h100"}, {"name": "h100"}]}),
    "cycle: a -> b -> a": queues(a={"parent": "b"}, b={"parent": "a"}),
}


@pytest.mark.parametrize("words", REFUSED)
def test_values_that_could_not_work_are_refused(words, helm):
    with pytest.raises(HelmError, match=re.escape(words)):
        helm.render(REFUSED[words])


def test_a_pool_has_its_own_instance_and_inherits_what_it_does_not_set(helm, tmp_path):
    own = {"preemption": {"enabled": False}, "gangs": {"infer": []}, "starvation": {"maxHolds": 0}}
    values = pooled(replicas=0, resources={"limits": {"memory": "8Gi"}}, config=own)
    shared = {"logLevel": "debug", "preemption": {"enabled": True}, "starvation": {"maxHolds": 9}}
    objects = helm.render(
        values | {"schedulerNames": ["berth", "volcano"], "config": REST | shared}
    )
    main, pool = (settings_of(objects, tmp_path, name) for name in ("berth", "berth-gpu"))
    assert (main.scheduler_names, main.preemption.enabled) == (("berth", "volcano"), True)
    assert pool == Settings.model_validate(
        GPU | own | {"schedulerNames": ["berth-gpu"], "logLevel": "debug"}
    )
    for name, replicas, memory in (("berth", 2, "2Gi"), ("berth-gpu", 0, "8Gi")):
        deployment, pod = objects["Deployment", name]["spec"], pod_of(objects, name)
        labels = {"app.kubernetes.io/name": "berth", "app.kubernetes.io/instance": name}
        assert pod["metadata"]["labels"] == deployment["selector"]["matchLabels"] == labels
        assert objects["PodDisruptionBudget", name]["spec"]["selector"]["matchLabels"] == labels
        assert pod["spec"]["topologySpreadConstraints"][0]["labelSelector"]["matchLabels"] == labels
        assert deployment["replicas"] == replicas
        assert pod["spec"]["containers"][0]["resources"] == {
            "requests": {"cpu": "500m", "memory": "512Mi"},
            "limits": {"memory": memory},
        }


def test_the_pods_values_reach_it(helm):
    digest = "sha256:" + "0" * 64
    image = {
        "repository": "example.com:5000/b",
        "tag": "2",
        "digest": digest,
        "pullPolicy": "Never",
    }
    placing = {
        "imagePullSecrets": [{"name": "pull"}],
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"podAntiAffinity": {}},
        "nodeSelector": {"kubernetes.io/os": "linux", "role": "system"},
    }
    pod = pod_of(helm.render({"image": image, "podAnnotations": {"a": "b"}, **placing}))
    [container] = pod["spec"]["containers"]
    assert container["image"] == f"example.com:5000/b:2@{digest}"
    assert container["imagePullPolicy"] == "Never"
    assert pod["metadata"]["annotations"] == {"a": "b"}
    assert {key: pod["spec"][key] for key in placing} == placing


def test_another_namespace_and_placeholder_image_reach_all_that_names_them(helm, tmp_path):
    reservations = {"placeholderImage": "example.com/pause:1"}
    monitoring = {"enabled": True, "dashboard": False, "labels": {"release": "prometheus"}}
    values = pooled() | {"config": REST | {"reservations": reservations}, "monitoring": monitoring}
    objects = helm.render(values, "--namespace=batch")
    text = json.dumps(list(objects.values()))
    assert "berth-system" not in text
    assert Settings().reservations.placeholder_image not in text
    assert {each["metadata"].get("namespace") for each in objects.values()} == {"batch", None}
    policy = objects["ValidatingAdmissionPolicy", "berth"]["spec"]
    assert "'system:serviceaccount:batch:berth'" in policy["matchConditions"][0]["expression"]
    assert policy["variables"][0] == {"name": "image", "expression": "'example.com/pause:1'"}
    for name in ("berth", "berth-gpu"):
        assert settings_of(objects, tmp_path, name).leader_election.namespace == "batch"
    for kind in ("ServiceMonitor", "PrometheusRule"):
        assert objects[kind, "berth"]["metadata"]["labels"] == monitoring["labels"]
    assert ("ConfigMap", "berth-dashboard") not in objects
    with pytest.raises(HelmError, match="would limit the critical pods of kube-system"):
        helm.render(None, "--namespace=kube-system")


def test_the_manual_has_every_value_and_its_examples_render(helm):
    page = (ROOT / "docs/helm.md").read_text()
    rows = "".join(re.findall(r"^\| (`.*?) \|", page, re.MULTILINE))
    assert SCHEMA["properties"].keys() - set(re.findall(r"`(\w+)", rows)) == {"global"}
    examples = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    assert examples
    for example in examples:
        assert ("Deployment", "berth") in helm.render(yaml.safe_load(example))
