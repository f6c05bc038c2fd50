"""How often `compare` errs, on random halves of sound recordings: `python -m bench.splits [PATH...]`."""

import random
import sys
from collections import Counter

import tracepipe
from tracepipe.comparing.verdict import judge

SPLITS = 2000

if __name__ == "__main__":
    rng, unchanged, scaled = random.Random(0), Counter[str](), Counter[str]()
    benchmarks = tracepipe.analyze(sys.argv[1:] or "sample_traces").benchmarks
    samples = [each.round_times() for each in benchmarks if each.status == "sound" and len(each.rounds) >= 10]
    for times in (rng.sample(sample, 10) for sample in samples for _ in range(SPLITS)):
        unchanged[judge(times[:5], times[5:], 0.02).verdict] += 1
        scaled[judge(times[:5], [round(time * 1.05) for time in times[5:]], 0.02).verdict] += 1
    print(f"{len(samples)} benchmarks, {unchanged.total():,} splits")
    for title, verdicts in (("as recorded", unchanged), ("one half scaled by 5%", scaled)):
        print(
            f"{title}:", ", ".join(f"{count / verdicts.total():.2%} {name}" for name, count in verdicts.most_common())
        )
