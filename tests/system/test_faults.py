"""A round of the fault campaign for each kind of fault, and a short soak. `./dev faults` runs many more."""

import pytest

from campaign.rounds import NAP, Round
from campaign.soak import soak
from harness.namespaces import need_namespaces

ROUNDS = [
    Round(1, (("kill_agent", "job"), ("kill_agent", "recovery")), agents=4, tcp=True),
    Round(2, (("kill_agent", "checkpoint"), ("kill_daemon", "recovery")), ballast=8),
    Round(3, (("kill_daemon", "upload"), ("kill_daemon", "job"), ("kill_agent", "stream"))),
    Round(4, (("kill_agent", "upload"),), checkpoint_every=0, spool=False),
    Round(5, (("lose_allocation", "checkpoint"), ("join", "job"), ("drain", "any"))),
    Round(6, (("freeze_agent", "job"), ("freeze_daemon", "any"))),
    Round(7, (("pause_cluster", "job"),), tcp=True),
    Round(8, (("cut_link", "job"),), tcp=True),
    Round(9, (("break_resume", "job"), ("break_resume", "any")), ballast=8),
    Round(
        10, (("down_and_up", "job"), ("kill_agent", "job"), ("down_and_up", "stream")), changing_files=True
    ),
    Round(11, (("full_disk", "upload"), ("kill_agent", "any"))),
]


@pytest.mark.parametrize("round", ROUNDS, ids=lambda round: "-".join(map("_in_".join, round.faults)))
def test_a_disturbed_cluster_gives_the_right_answers(round, build_plugin, tmp_path):
    if round.has("cut_link") or round.has("full_disk"):
        need_namespaces()
    round.play(tmp_path, build_plugin(NAP))


def test_memory_and_descriptors_stay_flat_under_many_clients(tmp_path):
    soak(tmp_path, 1600)
