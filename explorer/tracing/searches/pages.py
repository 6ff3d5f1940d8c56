"""`Pages`: a hash table from a pair of integers to a page of words, which kernels fill.

Only what is used takes memory, so a table can shadow a sparse field of any shape.
"""

# Inside a kernel, a parameter is not an instance of its annotation.
# mypy: disable-error-code="attr-defined, index, valid-type, no-any-return, operator, call-overload"

from __future__ import annotations

import numpy as np

from explorer.language import ArrayType, func
from explorer.language.functions import cast
from explorer.language.iteration import loop_config
from explorer.runtime import memory
from explorer.runtime.memory import Array
from explorer.tracing.unchecked import unchecked
from explorer.typeir import i32, i64, u1, u64

_FIRST_PAGES = 256
# The words of a row of `keys`. The last row holds the number of pages in use.
_OWNER, _NUMBER, _BUCKET = range(3)


@func
def pages_used(keys: ArrayType) -> i32:
    return cast(keys[keys.shape[0] - 1, 0], i32)


@func
def has_room(keys: ArrayType, pages: i32) -> u1:
    return pages_used(keys) + pages < keys.shape[0]


@func
def clear(keys: ArrayType) -> None:
    """A bucket counts only if the page that it names points back at it, so none need be wiped."""
    keys[keys.shape[0] - 1, 0] = 0


@func
def is_page(keys: ArrayType, page: i32, owner: i64, number: i64) -> u1:
    return page < pages_used(keys) and keys[page, _OWNER] == owner and keys[page, _NUMBER] == number


@func
def _bucket_of(buckets: ArrayType, keys: ArrayType, owner: i64, number: i64) -> tuple[i32, u1]:
    """The bucket that has a key, or else the free one where it would go."""
    mixed = cast(number + (owner << 40) + owner, u64) * u64(0x9E3779B97F4A7C15)
    bucket, is_found = cast(mixed >> 34, i32) & (buckets.shape[0] - 1), cast(0, u1)
    while True:
        page = buckets[bucket]
        if page >= pages_used(keys) or keys[page, _BUCKET] != bucket:
            break
        if is_page(keys, page, owner, number):
            is_found = cast(1, u1)
            break
        bucket = (bucket + 1) & (buckets.shape[0] - 1)
    return cast(bucket, i32), is_found


@func
def page_of(buckets: ArrayType, keys: ArrayType, words: ArrayType, owner: i64, number: i64) -> i32:
    """The row of `words` for a key. A new one is zeros. There must be room for it."""
    bucket, is_found = _bucket_of(buckets, keys, owner, number)
    if not is_found:
        page = buckets[bucket] = pages_used(keys)
        keys[page, _OWNER], keys[page, _NUMBER], keys[page, _BUCKET] = owner, number, bucket
        keys[keys.shape[0] - 1, 0] = page + 1
        for word in range(words.shape[1]):
            words[page, word] = 0
    return buckets[bucket]


@unchecked
def _put_back(buckets: ArrayType, keys: ArrayType, count: i32) -> None:
    loop_config(serialize=True)
    for page in range(count):
        bucket, _ = _bucket_of(buckets, keys, keys[page, _OWNER], keys[page, _NUMBER])
        buckets[bucket], keys[page, _BUCKET] = page, bucket
        keys[keys.shape[0] - 1, 0] = page + 1


class Pages:
    """A kernel is given its `arrays`. Each page is `width` words of 32 bits."""

    def __init__(self, width: int) -> None:
        self.width = width
        self._allocate(_FIRST_PAGES)

    def _allocate(self, pages: int) -> None:
        words = memory.zeros(4 * pages * self.width, "the search for races").view(np.int32)
        self.words: Array = words.reshape(pages, self.width)
        self.buckets = np.zeros(2 * pages, np.int32)
        self.keys = np.zeros((pages + 1, 3), np.int64)

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        return self.buckets, self.keys, self.words

    def make_room(self, pages: int) -> None:
        while (used := int(self.keys[-1, 0])) + pages > len(self.words):
            keys, words = self.keys, self.words
            self._allocate(2 * len(words))
            self.keys[:used], self.words[:used] = keys[:used], words[:used]
            _put_back(self.buckets, self.keys, used)
