"""The verdicts on planted detectors, whose cue is known. `python benchmarks/verdicts.py [SEED] [WORDS IN A NAME]`"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import planted, planted_later
from whybox_study.reporting.sentences import headline

SETS = {"functions": planted.HONEST + planted.GUILTY, "trained": planted.TRAINED, "written later": planted_later.LATER}


def outcome(case, verdict):
    if verdict.code in case.right:
        return "right"
    if verdict.code in ("cannot_tell", "box"):
        return "undecided"
    return "CLEARED" if verdict.code in planted.CLEARED else "WRONG"


def main(seed="0", words=""):
    for title, cases in SETS.items():
        counts = Counter()
        for case in (it for it in cases if words in f"{title} {it.name}"):
            with tempfile.TemporaryDirectory() as folder:
                verdict, result = planted.verdict_of(*planted.make_study(case, Path(folder), int(seed)))
                counts[outcome(case, verdict)] += 1
                kind = "honest" if case.honest else "guilty"
                print(f"{kind} | {case.name} | {outcome(case, verdict)} | {headline(verdict, result)}", flush=True)
        print(f"{title}: {dict(counts)}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
