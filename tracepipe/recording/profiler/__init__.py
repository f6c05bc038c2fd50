"""Runs and watches torch.profiler, and puts the devices in a state to be measured."""
