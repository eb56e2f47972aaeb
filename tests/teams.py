"""GPU nodes of two models, and the pods of queues on them."""

from collections import Counter

from berth.model.objects import Node
from berth.model.resources import MILLI
from berth.model.times import timestamp
from tests import objects
from tests.objects import GPU

MODEL = "gpu-model"
FLAVORS = [objects.flavor(name, **{MODEL: name}) for name in ("a100", "h100")]


def gpus(count):
    return {GPU: count}


def nodes(model, count, size=8, **options):
    labels = {MODEL: model} | options.pop("labels", {})
    return [
        objects.node(f"{model}-{index}", 64, gpu=size, labels=labels, **options)
        for index in range(count)
    ]


def options(queue, model=None, **more):
    labels = {"berth.dev/queue": queue} | more.pop("labels", {})
    return {"labels": labels, **({"nodeSelector": {MODEL: model}} if model else {}), **more}


def pods(queue, count, gpu=1, model=None, *, first=0, cpu=1, **more):
    """Pods `<queue>-0` and so on."""
    names = (f"{queue}-{index}" for index in range(first, first + count))
    return [objects.pod(name, cpu, gpu=gpu, **options(queue, model, **more)) for name in names]


def gang(queue, name, count, gpu, model=None, **more):
    return objects.gang(name, count, 1, gpu=gpu, **options(queue, model, **more))


def checkpointed(time):
    return {"annotations": {"berth.dev/checkpointed-at": timestamp(time)}}


def held(world):
    """The GPUs that run, by queue and model."""
    found = Counter()
    for pod in (each for each in world.all() if each.running):
        model = world.get(pod.node, Node).labels.get(MODEL)
        found[pod.queue, model] += pod.requests.get(GPU, 0) / MILLI
    return +found


def churn(world, seconds=20):
    """Victims stop at once, and a controller replaces each with its like."""
    for _ in range(seconds):
        for victim in [each for each in world.wait(1).all() if each.deleted]:
            world.drop(victim)
            world.add_like(victim, f"{victim.name}x")
    return world.settle()
