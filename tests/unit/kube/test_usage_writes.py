"""Storing usage where the API server does not take it."""

from types import SimpleNamespace

import pytest

from berth.kube.client.api import ApiError
from berth.kube.write import usage
from berth.model.usage import UsageSpec
from berth.scheduler.decisions import StoreUsage


async def store(status, *served):
    async def send(*_, **__):
        raise ApiError(status, "no")

    async def get(_):
        return {"resources": [{"kind": each, "name": f"{each.lower()}s"} for each in served]}

    context = SimpleNamespace(api=SimpleNamespace(send=send, get=get))
    await usage.store(context, StoreUsage(UsageSpec(0, 0, 0, 1, {})))


@pytest.mark.parametrize("status", [403, 404])
async def test_without_its_crd_a_write_is_given_up(status):
    await store(status, "Queue")


@pytest.mark.parametrize("status", [403, 404, 500])
async def test_with_its_crd_a_write_is_left_to_be_tried_again(status):
    with pytest.raises(ApiError):
        await store(status, "Queue", "Usage")
