import struct

from tensorboard.summary.writer.record_writer import masked_crc32c

from runsift import formats


def save(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path):
    return formats.read(path, formats.sniff(path))


def curves(reading):
    """Points by key. Values are text, so that NaN equals itself."""
    found = {}
    for key, step, value in reading.points.select("key", "step", "value").rows():
        found.setdefault(key, []).append((step, f"{value:g}"))
    return found


def faults(reading):
    return [(problem.line, problem.severity) for problem in reading.problems]


def event_record(payload):
    length = struct.pack("<Q", len(payload))
    return (
        length
        + struct.pack("<I", masked_crc32c(length))
        + payload
        + struct.pack("<I", masked_crc32c(payload))
    )
