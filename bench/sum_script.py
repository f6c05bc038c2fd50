"""What users write today: add up `dur` by kernel name, and check nothing."""

import gc
import gzip
import sys
from collections import Counter
from pathlib import Path

import orjson

if __name__ == "__main__":
    gc.disable()
    totals = Counter[str]()
    for path in Path(sys.argv[1]).rglob("round_*.json*"):
        data = path.read_bytes()
        for event in orjson.loads(gzip.decompress(data) if path.suffix == ".gz" else data)["traceEvents"]:
            if event.get("cat") == "kernel":
                totals[event["name"]] += event["dur"]
    print(totals.most_common(5))
