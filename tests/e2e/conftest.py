"""One control plane for each pytest process; a clean cluster and a fresh Berth for each test."""

import pytest
import pytest_asyncio

from berth.sandbox.berth_process import BerthProcess
from berth.sandbox.control_plane import ControlPlane
from berth.sandbox.driver import Driver
from berth.sandbox.install import install
from berth.sandbox.kubelets import Kubelets
from berth.sandbox.provisioner import Provisioner
from tests import objects
from tests.e2e.cluster import Cluster
from tests.e2e.sweep import census, sweep
from tests.proxy import Proxy


def pytest_configure(config):
    config.addinivalue_line("markers", "berth(**settings): arguments for the test's BerthProcess")


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def plane():
    async with ControlPlane(dra_alpha=True) as plane:
        yield plane


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def account(plane):
    """Installs Berth's CRDs and permissions, and gives a kubeconfig for its ServiceAccount."""
    return await install(plane)


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def installed_objects(plane, account):
    async with plane.connect() as api:
        return await census(api)


@pytest.fixture
async def cluster(plane, installed_objects):
    async with plane.connect() as api:
        async with Kubelets(api) as kubelets, Provisioner(api), Driver(api, dra_alpha=True):
            cluster = Cluster(plane, api, kubelets)
            await cluster.create(objects.namespace(cluster.namespace))
            yield cluster
        await sweep(cluster, installed_objects)
    assert not cluster.unexpected_refusals(), "a kubelet refused a pod"


@pytest.fixture
async def proxy(cluster):
    """`new_berth(proxy.kubeconfig)` puts it between a Berth and the API server."""
    async with Proxy(cluster.plane) as proxy:
        yield proxy


@pytest.fixture
async def new_berth(cluster, account):
    """Makes a BerthProcess that is not started yet. The last one made is `cluster.berth`."""
    made = []

    def make(kubeconfig=account, **settings):
        cluster.berth = BerthProcess(cluster.plane, kubeconfig, **settings)
        made.append(cluster.berth)
        return cluster.berth

    yield make
    for berth in made:
        if berth.started:
            berth.kill()
            print(f"Log of {berth.process.name}:\n{berth.log}")  # Shown if the test failed.


@pytest.fixture
async def berth(new_berth, request):
    """A running Berth. `@pytest.mark.berth(config={...})` configures it."""
    marker = request.node.get_closest_marker("berth")
    berth = new_berth(**(marker.kwargs if marker else {}))
    await berth.start()
    return berth


@pytest.fixture
async def kube_scheduler(cluster):
    """The real scheduler, for pods made with `scheduler="default-scheduler"`."""
    process = await cluster.plane.start_kube_scheduler()
    yield process
    process.kill()
