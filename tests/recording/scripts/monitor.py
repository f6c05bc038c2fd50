"""Two cycles of a profiler that, like the cupti_monitor back end, adds the device's events itself, and only once."""

import json
import sys

import torch


class Monitored(torch.profiler.profile):
    def start_trace(self):
        super().start_trace()
        self.use_device, self.has_window = "cuda", True

    def export_chrome_trace(self, path):
        if self.has_window:
            super().export_chrome_trace(path)
            with open(path) as file:
                trace = json.load(file)
            trace["traceEvents"].append({"ph": "X", "cat": "kernel", "name": "monitored", "ts": 1, "dur": 5})
            with open(path, "w") as file:
                json.dump(trace, file)
        self.use_device, self.has_window = None, False


profiler = Monitored()
for path in sys.argv[1:]:
    with profiler:
        torch.ones(1).neg()
    profiler.export_chrome_trace(path)
