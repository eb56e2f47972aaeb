import pytest

from berth.kube.client.protobuf import edited, field

OTHERS = b"\x08\xac\x02" + b"\x15abcd" + field(300, b"x" * 200)


def wrapped(message):
    return b"k8s\x00" + field(1, b"type") + field(2, message)


def test_an_edit_keeps_every_other_field():
    before = wrapped(OTHERS + field(3, field(14, b"a") + OTHERS))
    after = wrapped(OTHERS + field(3, OTHERS + field(14, b"a") + field(14, b"b")))
    assert edited(before, (3, 14), lambda old: [*old, b"b"]) == after


@pytest.mark.parametrize("data", [b"{}", wrapped(OTHERS)[:-1], wrapped(b"\x80"), wrapped(b"\x0b")])
def test_what_is_not_protobuf_is_refused(data):
    with pytest.raises(ValueError, match=r"^it "):
        edited(data, (1,), list)
