"""Editing an object in the API server's protobuf form, leaving every other byte as it is."""

from collections.abc import Callable, Iterator

CONTENT_TYPE = "application/vnd.kubernetes.protobuf"

Edit = Callable[[list[bytes]], list[bytes]]
"""From the values that a field has to those that it is to have."""

_MAGIC = b"k8s\x00"
_OBJECT = 2
"""The envelope's field for the object."""
_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def edited(data: bytes, path: tuple[int, ...], edit: Edit) -> bytes:
    """`path` has the field numbers that lead to a string or a message. Raises ValueError."""
    if not data.startswith(_MAGIC):
        raise ValueError("it is not protobuf")
    return _MAGIC + _edited(data.removeprefix(_MAGIC), (_OBJECT, *path), edit)


def field(number: int, value: bytes) -> bytes:
    return _encode(number << 3 | _SIZED) + _encode(len(value)) + value


def _edited(message: bytes, path: tuple[int, ...], edit: Edit) -> bytes:
    wanted, inner, fields = path[0], path[1:], list(_fields(message))
    values = [value for number, value, _ in fields if number == wanted]
    values = [_edited(b"".join(values), inner, edit)] if inner else edit(values)
    kept = (whole for number, _, whole in fields if number != wanted)
    return b"".join((*kept, *(field(wanted, each) for each in values)))


def _fields(message: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each field's number, its value, and all its bytes."""
    end = 0
    while (start := end) < len(message):
        tag, at = _decode(message, start)
        if tag & 7 == _SIZED:
            size, at = _decode(message, at)
            end = at + size
        elif tag & 7 == _VARINT:
            _, end = _decode(message, at)
        elif tag & 7 in _FIXED_SIZES:
            end = at + _FIXED_SIZES[tag & 7]
        else:
            raise ValueError("it has a field of an unknown type")
        if end > len(message):
            raise ValueError("it is cut short")
        yield tag >> 3, message[at:end], message[start:end]


def _decode(data: bytes, start: int) -> tuple[int, int]:
    """A varint, and where it ends."""
    number = 0
    for at in range(start, len(data)):
        number |= (data[at] & 0x7F) << 7 * (at - start)
        if data[at] < 0x80:
            return number, at + 1
    raise ValueError("it is cut short")


def _encode(number: int) -> bytes:
    return (
        bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _encode(number >> 7)
    )
