# SPDX-License-Identifier: GPL-2.0
"""Plans one run with real traffic, on a Soft-RoCE device of its own in the first guest."""

from typing import Callable, NamedTuple

from scenarios.key import ABRUPT_S, STRENGTHS, Fault, Key
from scenarios.plan import AFTERMATH_S, Plan, Step
from scenarios.run import Dice

KIB = 1 << 10
WRITE, SEND, READ, FETCH_ADD = 0, 2, 4, 6  # enum ibv_wr_opcode
FLAT_OUT = 1000000  # a rate that only the window limits
FOREVER = 4095  # as many regions as a rank can keep
USUAL_TIMEOUT = 18  # 1.07 s

# Soft-RoCE has no line rate of its own. This one is about 950 packets a second.
SLOW_WIRE = "qdisc add root tbf rate 8mbit burst 32k limit 8m"


class Job(NamedTuple):
    name: str
    cgroup: str
    near: str  # its rank in the first guest
    far: str  # in the second, unless the job is local


class Trial(Dice):
    def __init__(self, name: str, seed: int, number: int) -> None:
        super().__init__(name, seed)
        self.number, self.device, self.netdev = number, f"rxe{number}", f"wire{number}"
        self.onset = self.rng.uniform(8, 10)
        self.end = self.onset + self.rng.uniform(10, 12)
        self.story = [STRENGTHS[self.strength]]
        self.steps: list[Step] = []
        self.faults: list[Fault] = []
        self.jobs: list[Job] = []
        self.involved: list[Job] = []
        self.running: list[str] = []
        self.watched = ""
        self.at(0, "shell", f"""ip link add {self.netdev} link eth0 up type macvlan mode bridge
            ip address add 192.0.2.{10 + number % 240}/24 dev {self.netdev}""")
        self.add_device(0)

    def at(self, second: float, kind: str, *arguments: object) -> None:
        self.steps.append(Step(second, kind, arguments))

    def add_device(self, second: float) -> None:
        # There is no udev to open the device to users.
        self.at(second, "shell", f"""rdma link add {self.device} type rxe netdev {self.netdev}
            cd /sys/class/infiniband_verbs
            chmod 666 /dev/infiniband/$(grep -lsx {self.device} */ibdev | cut -d/ -f1)""")

    def job(self, start: float = 0, stop: float | None = None, qps: int = 2,
            timeout: int = USUAL_TIMEOUT, memlock: int | None = None, is_local: bool = False,
            has_locks: bool = False, unit: str = "") -> Job:
        number = 100 * (1000 + self.number) + len(self.jobs)
        name, cgroup = (f"unit:{unit}", f"system.slice/{unit}") if unit else (
            f"slurm:{number}", f"system.slice/slurmstepd.scope/job_{number}/step_0/user/task_0")
        job = Job(name, cgroup, f"near{number}", f"far{number}")
        self.jobs.append(job)
        for rank in job.near, job.far:
            if is_local or rank == job.near:
                self.at(start, "start", rank, cgroup, 1000 + len(self.jobs), memlock)
                self.at(start, "tell", rank, "open", self.number, int(has_locks))
            else:
                self.at(start, "start_far", rank)
                self.at(start, "tell", rank, "open", 0)
            self.running.append(rank)
        for _ in range(qps):
            self.at(start, "pair", job.near, job.far, timeout)
        if stop is not None:
            self.stop(stop, job.near, job.far)
        return job

    def stop(self, second: float, *ranks: str) -> None:
        for rank in ranks:
            self.running.remove(rank)
            self.at(second, "stop", rank)

    def post(self, second: float, rank: str, rate: float, opcode: int = WRITE,
             length: int = 16 * KIB, window: int = 8) -> None:
        self.at(second, "tell", rank, "post", opcode, length, round(rate), window)

    def register(self, second: float, job: Job, length: int, rate: float, keep: int) -> None:
        self.at(second, "tell", job.near, "register", length, round(rate), keep)

    def busy_job(self, opcode: int = WRITE, inward: bool = False, timeout: int = USUAL_TIMEOUT,
                 memlock: int | None = None) -> Job:
        """About 600 packets a second."""
        job = self.job(timeout=timeout, memlock=memlock)
        self.watch(job.far if inward else job.near)
        self.post(0, job.far if inward else job.near, self.rng.uniform(30, 45), opcode)
        return job

    def watch(self, rank: str) -> None:
        """The first such rank is asked how much it got done before and during the fault."""
        self.watched = self.watched or rank

    def bystanders(self) -> None:
        """Perhaps a light job, an idle one, and one that starts just before the fault."""
        for chance, start, rate in (0.6, 0, 10), (0.3, 0, 0), (0.5, self.onset - 0.2, 10):
            if self.rng.random() < chance:
                self.post(start, self.job(start, qps=1).near, rate, length=KIB)

    def tc(self, second: float, *commands: str) -> None:
        """Each without its `dev`, as in "qdisc add root netem loss 1%"."""
        self.story += commands
        for command in commands:
            what, verb, rest = command.split(maxsplit=2)
            self.at(second, "shell", f"tc {what} {verb} dev {self.netdev} {rest}")

    def expect(self, cause: str, role: str | None, guilty: Job | None = None,
               is_evident: bool = True, delay_s: float = ABRUPT_S, lead_s: float = 0,
               twins: tuple[str, ...] = (), drain: bool = False) -> None:
        self.involved += [guilty] if guilty else []
        self.faults.append(Fault(cause, self.device, self.onset, self.end, role, delay_s, lead_s,
                                 twins, guilty.name if guilty and is_evident else None, drain))

    def plan(self, needs: str) -> Plan:
        for second in (self.onset - 6, self.onset - 0.1, self.end - 0.1) if self.watched else ():
            self.at(second, "tell", self.watched, "count")
        last = self.end + AFTERMATH_S
        self.stop(last, *self.running)
        self.at(last, "shell", f"rdma link delete {self.device}; ip link delete {self.netdev}")
        key = Key(self.name, self.seed, needs, ", ".join(self.story), self.faults,
                  [job.name for job in self.jobs if job not in self.involved],
                  self.onset if self.faults else None)
        return Plan(key, [self.device], [job.name for job in self.jobs],
                    sorted(self.steps, key=lambda step: step.second))


Script = Callable[[Trial], None]


class Scenario(NamedTuple):
    name: str
    script: Script
    needs: str

    def plan(self, seed: int, number: int) -> Plan:
        trial = Trial(self.name, seed, number)
        self.script(trial)
        return trial.plan(self.needs)


SCENARIOS: list[Scenario] = []


def scenario(group: str, needs: str = "") -> Callable[[Script], Script]:
    def add(script: Script) -> Script:
        SCENARIOS.append(Scenario(f"{group}/{script.__name__}", script, needs))
        return script
    return add
