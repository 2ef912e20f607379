"""Numbers 0, 1, 2, … for keys, in the order in which they are first met."""

import numpy as np

from exploregym.jit.primitives import grown, signed
from exploregym.kernel import Ints, Kernel, SmallInts, natural
from exploregym.rng import scramble

_MOST_DIRECT = 2**16


class Numbering(Kernel):
    """A hash table from keys to dense numbers, in which memory follows the keys met.

    If the keys are known to be few, and to lie in 0 … `n_keys` − 1, each has a slot of its own.
    """

    size: int
    keys: Ints  # By number. Its length is the capacity, which tables indexed by number can follow.
    slots: SmallInts  # A number, or −1.
    direct: bool

    def __init__(self, n_keys: int | None = None) -> None:
        self.direct = n_keys is not None and n_keys <= _MOST_DIRECT
        self.slots = np.full(n_keys if n_keys and self.direct else 64, -1, np.int32)
        self.keys = np.zeros(min(n_keys or 48, 48), np.int64)

    def find(self, key: int) -> int:
        """The key's number, or −1 if it has none."""
        return signed(self.slots[natural(self.slot(key))])

    def number(self, key: int) -> int:
        """The key's number; a new key gets the next one."""
        slot = natural(self.slot(key))
        number = signed(self.slots[slot])
        if number < 0:
            number = self.size
            self.slots[slot], self.keys[number] = number, key
            self.size += 1
            if self.size == self.keys.size:
                self.grow()
        return number

    def slot(self, key: int) -> int:
        if self.direct:
            return key
        mask = self.slots.size - 1
        slot = signed(scramble(key)) & mask
        while self.slots[slot] >= 0 and self.keys[self.slots[slot]] != key:
            slot = (slot + 1) & mask
        return slot

    def grow(self) -> None:
        if self.direct:
            self.keys = grown(self.keys, min(2 * self.size, self.slots.size), 0)
            return
        self.keys = grown(self.keys, 2 * self.size, 0)
        self.slots = grown(self.slots, 2 * self.slots.size, -1)
        for slot in range(self.slots.size // 2):
            self.slots[slot] = -1
        for number in range(self.size):
            self.slots[self.slot(self.keys[number])] = number
