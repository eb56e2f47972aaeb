"""The observer's reading of a protobuf watch."""

from tests.benchmarks import frames


def field(number, value):
    size = len(value)
    return bytes([number << 3 | 2, *([size] if size < 128 else [size | 128, size >> 7])]) + value


def message(change, name, version):
    metadata = field(1, name) + field(3, b"default") + field(6, version)
    envelope = field(1, field(2, b"PartialObjectMetadata")) + field(2, field(1, metadata))
    return field(1, change) + field(2, field(1, frames.MAGIC + envelope))


def test_messages_are_read_wherever_the_stream_is_cut():
    sent = [message(b"ADDED", b"a", b"41"), message(b"DELETED", b"long" * 30, b"42")]
    stream = b"".join(len(each).to_bytes(4) + each for each in sent)
    for cut in range(len(stream)):
        buffer = bytearray(stream[:cut])
        taken = frames.take_messages(buffer)
        buffer += stream[cut:]
        taken += frames.take_messages(buffer)
        read = [(frames.type_of(each), frames.version_of(each)) for each in taken]
        assert read == [(b"ADDED", "41"), (b"DELETED", "42")]
        assert not buffer
