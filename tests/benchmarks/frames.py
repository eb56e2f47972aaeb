"""Just enough of Kubernetes' protobuf watch format to tell a message's type and version."""

MAGIC = b"k8s\0"


def take_messages(buffer: bytearray) -> list[bytes]:
    """Remove the whole messages from `buffer`. Each comes after four bytes that give its length."""
    messages = []
    while len(buffer) >= 4 and len(buffer) >= (end := 4 + int.from_bytes(buffer[:4])):
        messages.append(bytes(buffer[4:end]))
        del buffer[:end]
    return messages


def type_of(message: bytes) -> bytes:
    return _field(message, 1)


def version_of(message: bytes) -> str:
    envelope = _field(_field(message, 2), 1).removeprefix(MAGIC)  # WatchEvent.object.raw
    metadata = _field(_field(envelope, 2), 1)  # Unknown.raw.metadata
    return _field(metadata, 6).decode()


def _field(data: bytes, number: int) -> bytes:
    """The field must have a length, as must all before it. That holds for those read here."""
    at = 0
    while True:
        tag, at = _varint(data, at)
        length, at = _varint(data, at)
        if tag >> 3 == number:
            return data[at : at + length]
        at += length


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        shift += 7
        at += 1
    return value | data[at] << shift, at + 1
