"""The soak's plan, its subscriber, and its verdict on what was delivered."""

import random
from itertools import pairwise

from tests.support.broker import Broker
from tools.soaking.board import ALLOW_ALL
from tools.soaking.faults import KEPT_BOARD, KINDS, plan
from tools.soaking.witness import Made, judge_delivery


def test_a_thousand_faults_fit_in_twenty_minutes_and_never_share_a_part():
    faults = plan(random.Random(0), 1000, 1200)
    assert max(fault.until_s for fault in faults) < 1300
    assert {fault.kind for fault in faults[:40]} == set(KINDS)
    assert not [fault for fault in faults if (fault.board, fault.kind) == (KEPT_BOARD, "daemon killed")]
    for before, after in pairwise(sorted(faults, key=lambda fault: (fault.board, fault.part, fault.at_s))):
        assert before[2:4] != after[2:4] or after.at_s >= before.until_s + KINDS[before.kind].rest_s


def test_only_a_loss_just_before_a_kill_is_forgiven():
    made = [Made("door", "a", seq, kind, 10 * seq) for seq, kind in enumerate(["new", "update", "update"])]
    first, second, third = ({"id": each.id, "seq": each.seq} for each in made)
    assert judge_delivery(made, [first, second], kills_s=[21]) == ([], [made[2]], [], True)
    assert judge_delivery(made, [first, third], kills_s=[21]).lost == [made[1]]
    assert judge_delivery(made, [first, second], kills_s=[25]).lost == [made[2]]
    assert judge_delivery(made, [first, second, third], kills_s=[]).unended == [made[2]]
    assert not judge_delivery(made, [second, first, third], kills_s=[21]).in_order


def test_the_subscriber_misses_nothing_that_comes_before_it_has_found_a_restarted_broker(tmp_path):
    with Broker(tmp_path).configure("max_queued_messages 100", persistent=True, access_list=True).start() as broker:
        subscriber = broker.subscribe(lasting=True)
        broker.set_access_list(ALLOW_ALL)
        with subscriber.away():
            broker.stop()
            broker.start().subscribe().publish("door/events", "made meanwhile")
        subscriber.catch_up()
        assert subscriber.texts("door/events") == ["made meanwhile"]
