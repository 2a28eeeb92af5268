"""Replies on disk, and the cache under them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from coherence.backends.replies import ReplyCache
from coherence.records.errors import InputError
from coherence.store.cache import cached


def test_replies_asked_for_by_many_threads_are_each_paid_for_once(tmp_path):
    paid = []

    def ask(number):
        return ReplyCache(tmp_path).once(f"q{number % 8}", lambda: paid.append(number % 8) or "a")

    with ThreadPoolExecutor(16) as threads:
        assert list(threads.map(ask, range(32))) == ["a"] * 32
    assert sorted(paid) == list(range(8))


def test_a_damaged_reply_is_missing_and_the_others_are_kept(tmp_path):
    replies = ReplyCache(tmp_path)
    replies.keep("one", "It rains.")
    replies.keep("two", "It snows.")
    file = tmp_path / "replies.db"
    file.write_bytes(file.read_bytes().replace(b"rains", b"ruins"))
    assert (replies.find("one"), replies.find("two")) == (None, "It snows.")
    file.write_bytes(b"damaged" * 999)
    replies.keep("one", "It rains.")
    assert replies.find("one") == "It rains."


def test_a_cache_that_cannot_be_opened_stops_only_work_that_costs_money(tmp_path):
    (tmp_path / "replies.db").mkdir()
    with pytest.raises(InputError, match="cannot be used"):
        ReplyCache(tmp_path).once("q", lambda: pytest.fail("It was asked again."))
    assert cached(tmp_path / "replies.db", {b"k": b"v"}, list) == {b"k": b"v"}
