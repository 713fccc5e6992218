"""Byte streams."""

from zlib import crc32

from .configuration import LOSSLESS, Configuration, join
from .fields import Fields, FormatError, require
from .restarts import RestartPoint, decode_payload, require_same_layout
from .symbols import packed_size

SYNC_WORD = b"\0ZDC"


def decode_stream(data):
    """The samples, the sample rate and the first header's tags, of one stream or several joined."""
    source = Fields(data, "the stream")
    streams = [Stream(source)]
    while source.left():
        streams.append(Stream(source))
    first = streams[0]
    for stream in streams:
        require_same_layout(stream.config, first.config)
    samples = join([block for stream in streams for block in stream.blocks])
    flat = first.config.flat and first.config.channels == 1
    return samples[:, 0] if flat else samples, first.config.rate, first.tags


class Stream:
    """Reads from a header to its closing chunk."""

    def __init__(self, source):
        require(source.peek(5) == SYNC_WORD + b"H", "a header is missing")
        self.source, self.position, self.closed = source, 0, False
        _, _, body, self.checksum = read_chunk(source)
        self.config, self.tags = parse_header(body)
        self.decoder, self.samples_checksum = RestartPoint(self.config).decoder(), 0
        self.blocks = [self.config.samples([])]
        while not self.closed:
            if source.peek(1) == b"\0":
                self.follow_chunk()
            else:
                self.decode_block()

    def decode_block(self):
        source, start, config = self.source, self.source.at, self.decoder.config
        count = source.varint(longest=3)
        samples = count * config.channels
        require(1 <= samples <= 32768, "a block's count is out of range")
        if config.version == 1:
            size = packed_size(samples, config.M)
        else:
            size = source.varint(longest=3)
            require(samples / 1024 <= size <= samples * 32, "a block's size is out of range")
        payload = source.take(size)
        self.checksum = crc32(source.since(start), self.checksum)
        require(source.unsigned(32) == self.checksum, "a block's checksum is wrong")
        self.blocks.append(block := decode_payload(self.decoder, payload, count))
        if config.goal == LOSSLESS:
            plain = (block + 0).astype(block.dtype.newbyteorder("<"))  # adding 0 clears a zero's sign
            self.samples_checksum = crc32(plain.tobytes(), self.samples_checksum)
        self.position += count

    def follow_chunk(self):
        kind, link, body, checksum = read_chunk(self.source)
        require(kind != "H", "a header comes before the last stream closed")
        require(link == self.checksum, "a chunk's link is wrong")
        self.checksum = checksum
        if kind == "R":
            point = RestartPoint.parse(body)
            require_same_layout(point.config, self.config)
            require(point.position == self.position, "a restart's position is wrong")
            self.decoder, self.samples_checksum = point.decoder(), 0
        elif kind == "C":
            require(body == self.samples_checksum.to_bytes(4, "little"), "the samples' checksum is wrong")
        elif kind == "E":
            require(len(body) == 16, "the closing chunk's length is wrong")
            require(int.from_bytes(body[:8], "little") == self.position, "the closing count is wrong")
            self.closed = True
        else:
            require("a" <= kind <= "z", "a chunk's kind is unknown")


def read_chunk(source):
    start = source.at
    require(source.take(4) == SYNC_WORD, "a sync word is wrong")
    kind, length, link = chr(source.unsigned(8)), source.unsigned(24), source.unsigned(32)
    require(length <= 2**22, "a chunk is too long")
    body = source.take(length)
    checksum = crc32(source.since(start))
    require(source.unsigned(32) == checksum, "a chunk's checksum is wrong")
    return kind, link, body, checksum


def parse_header(body):
    fields = Fields(body, "the header")
    config = Configuration(fields.take(fields.unsigned(8)))
    count = fields.unsigned(16)
    require(count <= 1024, "there are too many tags")
    tags = {read_text(fields): read_text(fields) for _ in range(count)}
    return config, tags


def read_text(fields):
    try:
        return fields.take(fields.unsigned(24)).decode()
    except UnicodeDecodeError:
        raise FormatError("a tag is not UTF-8") from None
