"""Reading numbers from bytes, and refusing bad ones."""

import struct


class FormatError(ValueError):
    pass


def require(condition, complaint):
    if not condition:
        raise FormatError(complaint)


def clamp(x, low, high):
    return min(max(x, low), high)


def signed(number):
    """0, 1, 2, 3, 4 stand for 0, -1, 1, -2, 2."""
    return number // 2 if number % 2 == 0 else -((number + 1) // 2)


def bits_from_the_top(data):
    return [byte >> place & 1 for byte in data for place in reversed(range(8))]


class Fields:
    def __init__(self, data, name):
        self.data, self.name, self.at = data, name, 0

    def left(self):
        return len(self.data) - self.at

    def peek(self, size):
        return self.data[self.at : self.at + size]

    def since(self, start):
        return self.data[start : self.at]

    def take(self, size):
        require(size <= self.left(), f"{self.name} is cut short")
        self.at += size
        return self.since(self.at - size)

    def rest(self):
        return self.take(self.left())

    def finish(self):
        require(self.left() == 0, f"{self.name} has bytes left over")

    def unsigned(self, bits):
        return int.from_bytes(self.take(bits // 8), "little")

    def f32(self):
        return struct.unpack("<f", self.take(4))[0]

    def f64(self):
        return struct.unpack("<d", self.take(8))[0]

    def varint(self, longest=10):
        value = 0
        for place in range(longest):
            byte = self.unsigned(8)
            value |= byte % 128 << 7 * place
            if byte < 128:
                return value
        raise FormatError(f"{self.name} has an overlong varint")
