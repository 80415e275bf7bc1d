"""Disturbs runs at random moments, resumes them, and compares every file with that of an undisturbed run.

    python benchmarks/disturbances.py [kill] [disk] [video] [worker] [--trials 200] [--seed 0]

The detector is a toy and each run is a fork, so a trial takes a fraction of a second. POSIX only.
"""

import argparse
import collections
import contextlib
import logging
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path

import cv2

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import whybox
from support import runs, toy

SETTINGS = {"patch_size": 4, "stride": 2, "region": "box"}


class Bench:
    def __init__(self, root, seed):
        self.project, self.random = root / "study", random.Random(seed)
        self.clips = runs.make_study(root, whybox.load_model(toy.write_weights(root / "paint.toy")))
        self.stack, self.cluster = contextlib.ExitStack(), None

    def prepare(self, previews):
        """Previews take most of a toy's time, so without them more disturbances meet the writing."""
        self.settings = {**SETTINGS, "previews": previews}
        self.clear()
        self.expected = runs.content(self.run().folder)
        self.clear()
        started = time.perf_counter()
        os.waitpid(self.fork(self.run), 0)
        self.seconds = time.perf_counter() - started
        self.largest = max(path.stat().st_size for path in self.project.rglob("*.*"))

    def clear(self):
        shutil.rmtree(self.project / "runs", ignore_errors=True)

    def run(self, **options):
        return whybox.run(self.project, **self.settings, **options)

    def go_on(self):
        """What a user does next. A run that was stopped before it had a folder is begun again."""
        if whybox.Run.all(self.project):
            return whybox.run(self.project, resume=True)
        with contextlib.suppress(whybox.WhyboxError):
            whybox.run(self.project, resume=True)
        return self.run()

    def fork(self, job):
        if child := os.fork():
            return child
        try:
            job()
        except whybox.WhyboxError:
            pass
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    def state(self):
        found = whybox.Run.all(self.project)
        if not found:
            return "no run yet"
        if not found[0].unfinished:
            return "finished"
        return "unfinished" + (", with drafts" if list(self.project.rglob("*.part")) else "")

    def _kill(self, job):
        child = self.fork(job)
        time.sleep(self.random.uniform(0, self.seconds))
        os.kill(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, -signal.SIGKILL)

    def kill(self):
        """SIGKILL; every other time, the first attempt to resume is killed too."""
        self._kill(self.run)
        state = self.state()
        if self.random.random() < 0.5:
            self._kill(self.go_on)
        return state

    def disk(self):
        """From some event on, the kernel cuts writes short at a random size and then refuses them."""
        limit, at = self.random.randrange(self.largest), self.random.randrange(12)

        def fill(what, done, total):
            if what == "events" and done == at:
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

        assert os.waitpid(self.fork(lambda: self.run(progress=fill)), 0)[1] == 0
        return self.state()

    def video(self):
        """A video vanishes at a random moment, and is back later in the run or after it."""
        clip = self.random.choice(self.clips)
        child = self.fork(self.run)
        for old, new in ((clip, clip.with_suffix(".away")), (clip.with_suffix(".away"), clip)):
            time.sleep(self.random.uniform(0, self.seconds * 0.7))
            old.rename(new)
        assert os.waitpid(child, 0)[1] == 0
        return self.state()

    def worker(self):
        """One of two workers gets SIGKILL when a random event is done. The run must end well by itself."""
        import dask.config
        import distributed

        if self.cluster is None:
            # Dask would give up a worker that is dead again 15 s after an earlier death.
            dask.config.set({"distributed.deploy.lost-worker-timeout": "1 day"})
            local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
            local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
            self.cluster = self.stack.enter_context(
                distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local)
            )
        # Dask does not replace a worker that is killed before it has quite started.
        while not all(nanny.process.status.name == "running" for nanny in self.cluster.workers.values()):
            time.sleep(0.05)
        victim, at = self.random.choice(list(self.cluster.workers.values())).pid, self.random.randrange(10)
        killer = threading.Timer(self.random.uniform(0, 0.01), os.kill, (victim, signal.SIGKILL))
        self.run(
            scheduler=self.cluster.scheduler_address,
            progress=lambda what, done, total: killer.start() if (what, done) == ("events", at) else None,
        )
        killer.join()
        while victim in [nanny.pid for nanny in self.cluster.workers.values()]:
            time.sleep(0.05)
        assert self.state() == "finished"
        return "finished"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", default=["kill", "disk", "video", "worker"])
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    cv2.setNumThreads(0)  # a pool of threads does not survive a fork
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        os.environ.update(toy.environment(root / "site"))
        sys.path.append(str(root / "site"))
        bench = Bench(root, arguments.seed)
        for kind in sorted(arguments.kinds):  # forks come before the cluster's threads
            states, drawn = collections.Counter(), max(1, arguments.trials // 8)
            for previews, trials in ((True, drawn), (False, arguments.trials - drawn)):
                with bench.stack:
                    bench.prepare(previews)
                    for _ in range(trials):
                        bench.clear()
                        states[getattr(bench, kind)()] += 1
                        runs.assert_same(bench.go_on(), bench.expected)
                bench.cluster = None
            print(f"{kind}: {states.total()} runs equal to the undisturbed one. Before --resume: {dict(states)}")


if __name__ == "__main__":
    main()
