"""Stored tables. A digest names the same bytes for ever, so whatever is read may be cached."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import lru_cache

import pyarrow as pa

from audit.runs.cases import Cases
from audit.runs.models import Blob
from registry.columnar import pack, unpack

# Up to this many units' tables count as a small read. Small reads are many, and large ones are hundreds of megabytes.
FEW = 4


def blob_of(table: pa.Table) -> Blob:
    data = pack(table.combine_chunks())
    return Blob(digest=hashlib.sha256(data).hexdigest(), data=data)


def store(blobs: Iterable[Blob]) -> None:
    Blob.objects.bulk_create(sorted(blobs, key=lambda blob: blob.digest), ignore_conflicts=True, batch_size=100)


def read(digests: Sequence[str]) -> list[pa.Table]:
    found = {digest: unpack(data) for digest, data in Blob.objects.filter(pk__in=digests).values_list("pk", "data")}
    return [found[digest] for digest in digests]


def _cases(digests: tuple[str, ...]) -> Cases:
    return Cases.of_tables(read(digests))


def _results(digests: tuple[str, ...]) -> pa.Table:
    return pa.concat_tables(read(digests)).combine_chunks()


_few_cases, _many_cases = lru_cache(128)(_cases), lru_cache(2)(_cases)
_few_results, _many_results = lru_cache(128)(_results), lru_cache(3)(_results)


def cases(digests: tuple[str, ...]) -> Cases:
    return (_few_cases if len(digests) <= FEW else _many_cases)(digests)


def results(digests: tuple[str, ...]) -> pa.Table:
    return (_few_results if len(digests) <= FEW else _many_results)(digests)
