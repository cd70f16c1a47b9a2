# SPDX-License-Identifier: GPL-2.0
"""Faults that really happen to real traffic."""

from scenarios.job import MIB
from scenarios.key import ABRUPT_S, DOCUMENTED_S, dead_peer_delay_s
from scenarios.trial import (FETCH_ADD, FLAT_OUT, FOREVER, KIB, READ, SEND, SLOW_WIRE, WRITE, Job,
                             Trial, scenario)


def spoil_sending(trial: Trial, netem: str) -> None:
    trial.tc(trial.onset, f"qdisc add root netem {netem}")
    trial.tc(trial.end, "qdisc del root")


def spoil_arrivals(trial: Trial, action: str) -> None:
    trial.tc(0, "qdisc add ingress")
    trial.tc(trial.onset, f"filter add ingress matchall action {action}")
    trial.tc(trial.end, "qdisc del ingress")


def drop_arrivals(trial: Trial, percent: float) -> None:
    spoil_arrivals(trial, f"gact pass random netrand drop {round(100 / percent)}")


def suffer(trial: Trial, cause: str, delay_s: float = ABRUPT_S) -> None:
    trial.bystanders()
    trial.expect(cause, "victim", delay_s=delay_s)


@scenario("packet_loss")
def as_requester(trial: Trial) -> None:
    trial.busy_job()
    spoil_sending(trial, f"loss {trial.level(1, 3, 8):.1f}%")
    suffer(trial, "packet_loss")


@scenario("packet_loss")
def as_responder(trial: Trial) -> None:
    trial.busy_job(inward=True)
    drop_arrivals(trial, trial.level(1, 3, 8))
    suffer(trial, "packet_loss")


@scenario("packet_loss")
def reordering(trial: Trial) -> None:
    trial.busy_job()
    spoil_sending(trial, f"delay 10ms reorder {trial.level(1, 3, 8):.1f}%")
    suffer(trial, "packet_loss")


@scenario("packet_loss")
def read_responses_lost(trial: Trial) -> None:
    trial.busy_job(READ)
    drop_arrivals(trial, trial.level(1, 3, 8))
    suffer(trial, "packet_loss")


@scenario("packet_loss")
def acknowledgements_lost(trial: Trial) -> None:
    """With one request under way, no later acknowledgement makes up for a lost one."""
    job = trial.job(qps=1, timeout=16)
    trial.watch(job.near)
    trial.post(0, job.near, 25, window=1)
    drop_arrivals(trial, trial.level(10, 17, 25))
    suffer(trial, "packet_loss")


def hang(trial: Trial, opcode: int = WRITE) -> Job:
    """Nothing shows before the first timeout: 4.3, 1.1 or 0.5 s. The seventh is fatal."""
    timeout = (20, 18, 17)[trial.strength]
    timeout_s = 4.096e-6 * 2**timeout
    trial.end = trial.onset + min(7 * timeout_s + 3, 18)
    trial.story.append(f"timeout {timeout}")
    job = trial.busy_job(opcode, timeout=timeout)
    suffer(trial, "peer_unreachable", dead_peer_delay_s(timeout_s))
    return job


@scenario("peer_unreachable")
def black_hole(trial: Trial) -> None:
    hang(trial)
    spoil_sending(trial, "loss 100%")


@scenario("peer_unreachable")
def peer_killed(trial: Trial) -> None:
    trial.stop(trial.onset, hang(trial).far)


@scenario("peer_unreachable")
def mtu_mismatch(trial: Trial) -> None:
    hang(trial, READ)
    spoil_arrivals(trial, "police mtu 512 conform-exceed drop/pass")


@scenario("bad_link")
def flapping(trial: Trial) -> None:
    trial.busy_job()
    trial.bystanders()
    down = trial.onset
    for _ in range(2 + trial.strength):
        trial.end = down + trial.rng.uniform(1.5, 3)
        trial.at(down, "shell", f"ip link set {trial.netdev} protodown on")
        trial.at(trial.end, "shell", f"ip link set {trial.netdev} protodown off")
        down = trial.end + trial.rng.uniform(2, 4)
    trial.expect("bad_link", None, drain=True)


def starve(trial: Trial, is_here: bool) -> Job:
    """The receiver falls behind. The fault begins when it has no receive left."""
    job = trial.job()
    sender, receiver = (job.far, job.near) if is_here else (job.near, job.far)
    trial.watch(sender)
    trial.at(0, "tell", receiver, "receive", FLAT_OUT)
    trial.post(0, sender, 200, SEND, KIB, 16)
    trial.at(trial.onset, "tell", receiver, "receive", round(trial.level(120, 50, 4)))
    trial.at(trial.onset, "until", receiver, "dry")
    trial.at(trial.end, "tell", receiver, "receive", FLAT_OUT)
    return job


@scenario("receiver_not_ready")
def only_job(trial: Trial) -> None:
    trial.expect("receiver_not_ready", "culprit", starve(trial, True))


@scenario("receiver_not_ready")
def among_others(trial: Trial) -> None:
    trial.expect("receiver_not_ready", "culprit", starve(trial, True), is_evident=False)
    trial.busy_job()
    trial.bystanders()


@scenario("receiver_not_ready")
def peer_is_late(trial: Trial) -> None:
    starve(trial, False)
    suffer(trial, "receiver_not_ready")


def flood(trial: Trial, job: Job, first: float, last: float) -> None:
    trial.post(first, job.near, FLAT_OUT, length=32 * KIB, window=4 << trial.strength)
    trial.post(last, job.near, 0)


def crowd_out(trial: Trial, bursts: list[tuple[float, float]], start: float = 0) -> Job:
    """The victim waits for each of its few small writes behind the hog's large ones."""
    trial.tc(0, SLOW_WIRE)
    victim = trial.job()
    trial.watch(victim.near)
    trial.post(start, victim.near, 100, length=2 * KIB, window=6)
    trial.bystanders()
    hog = trial.job(trial.onset - 2, trial.end + 1, qps=4)
    for first, last in bursts:
        flood(trial, hog, first, last)
    return hog


@scenario("bandwidth_hog")
def new_job(trial: Trial) -> None:
    trial.expect("bandwidth_hog", None, crowd_out(trial, [(trial.onset, trial.end)]))


@scenario("bandwidth_hog")
def bursts(trial: Trial) -> None:
    """A port whose own rate is not reached takes three episodes."""
    starts = [trial.onset + 12 * episode for episode in range(3)]
    trial.end = starts[-1] + 7
    hog = crowd_out(trial, [(first, first + 7) for first in starts])
    trial.expect("bandwidth_hog", None, hog, delay_s=DOCUMENTED_S["bandwidth_hog"], lead_s=24)


def wait_for_baseline(trial: Trial) -> float:
    """The probe needs a quiet port at first. Returns when traffic may begin."""
    trial.onset, trial.end = trial.onset + 12, trial.end + 14
    return trial.onset - 7


@scenario("bandwidth_hog", needs="probe")
def felt_by_probe(trial: Trial) -> None:
    start = wait_for_baseline(trial)
    hog = crowd_out(trial, [(trial.onset, trial.end)], start)
    trial.expect("bandwidth_hog", None, hog, delay_s=DOCUMENTED_S["by_probe"])


@scenario("atomic_interference", needs="probe")
def one_long_write(trial: Trial) -> None:
    """The atomics' answers wait behind the writes."""
    start = wait_for_baseline(trial)
    trial.tc(0, SLOW_WIRE)
    locks = trial.job(has_locks=True)
    trial.watch(locks.far)
    trial.post(start, locks.far, 300, FETCH_ADD, 8, 16)
    trial.bystanders()
    writer = trial.job(qps=4)
    flood(trial, writer, trial.onset, trial.end)
    trial.expect("atomic_interference", None, writer, delay_s=DOCUMENTED_S["by_probe"],
                 twins=("bandwidth_hog",))


@scenario("loopback")
def alone(trial: Trial) -> None:
    """Two ranks on this node talk through the adapter."""
    job = trial.job(trial.onset, trial.end, is_local=True)
    trial.post(trial.onset, job.near, trial.level(60, 120, 240), window=16)
    trial.expect("loopback", "culprit", job)


@scenario("loopback")
def beside_a_neighbour(trial: Trial) -> None:
    trial.busy_job()
    trial.bystanders()
    alone(trial)


def misuse_memory(trial: Trial, length: int, rate: float, keep: int,
                  memlock: int | None = None) -> Job:
    job = trial.busy_job(memlock=memlock)
    trial.bystanders()
    trial.story.append(f"registers {length // KIB} KiB {rate:.0f} times a second")
    trial.register(trial.onset, job, length, rate, keep)
    trial.register(trial.end, job, length, 0, keep)
    return job


@scenario("registration_churn")
def no_cache(trial: Trial) -> None:
    job = misuse_memory(trial, MIB, trial.level(100, 200, 400), 0)
    trial.expect("registration_churn", "culprit", job)


@scenario("registration_churn")
def cache_too_small(trial: Trial) -> None:
    job = misuse_memory(trial, 8 * MIB, trial.level(25, 50, 100), 8)
    trial.expect("registration_churn", "culprit", job)


@scenario("pinned_memory")
def launcher_limit(trial: Trial) -> None:
    job = misuse_memory(trial, 16 * MIB, trial.level(1, 2, 5), FOREVER, memlock=8 * MIB)
    trial.expect("pinned_memory", "culprit", job)


@scenario("pinned_memory")
def leak_to_the_limit(trial: Trial) -> None:
    rate = (2, 5, 12)[trial.strength]
    job = misuse_memory(trial, 4 * MIB, rate, FOREVER, memlock=4 * MIB * rate * 5)
    trial.at(trial.onset + 4, "until", job.near, "refused")
    trial.expect("pinned_memory", "culprit", job, lead_s=4)


@scenario("pinned_memory")
def leak_without_limit(trial: Trial) -> None:
    trial.end = trial.onset + DOCUMENTED_S["leak"] + 5
    job = misuse_memory(trial, 16 * MIB, 1 << trial.strength, FOREVER)
    trial.post(0, job.near, 2)
    trial.expect("pinned_memory", "culprit", job, delay_s=DOCUMENTED_S["leak"])


@scenario("pinned_memory")
def cgroup_limit(trial: Trial) -> None:
    job = misuse_memory(trial, MIB, trial.level(1, 2, 5), FOREVER)
    trial.at(0, "shell", f"""cd /sys/fs/cgroup
        for level in $(echo {job.cgroup} | tr / ' '); do
            echo +rdma >cgroup.subtree_control; cd $level
        done
        echo {trial.device} hca_object=1 >rdma.max""")
    trial.expect("pinned_memory", "culprit", job)


@scenario("simultaneous")
def loss_and_churn(trial: Trial) -> None:
    as_requester(trial)
    no_cache(trial)


@scenario("simultaneous")
def late_peer_and_memory_limit(trial: Trial) -> None:
    peer_is_late(trial)
    launcher_limit(trial)


@scenario("simultaneous")
def dead_peer_and_loopback(trial: Trial) -> None:
    hung = hang(trial)
    alone(trial)
    trial.stop(trial.onset, hung.far)
