"""Run in pymovements' own environment: reads an ASC file and detects fixations, with its default settings."""

import json
import sys
import time
import warnings

import pymovements as pm
from pymovements.transforms.numpy import pos2vel

warnings.simplefilter("ignore")
path, px_per_deg = sys.argv[1], float(sys.argv[2])
started = time.process_time()
gaze = pm.gaze.from_asc(path)
read_s = time.process_time() - started
degrees = gaze.samples["pixel"].list.to_array(2).to_numpy() / px_per_deg
times_ms = gaze.samples["time"]
times_ms = (times_ms.dt.total_milliseconds() if times_ms.dtype.is_temporal() else times_ms).to_numpy()
started = time.process_time()
velocities = pos2vel(degrees, sampling_rate=1000, method="smooth")
events = pm.events.ivt(velocities, timesteps=times_ms, minimum_duration=40).frame
detect_s = time.process_time() - started
edges = [events[name] for name in ("onset", "offset")]
edges = [(each.dt.total_milliseconds() if each.dtype.is_temporal() else each).to_list() for each in edges]
print(json.dumps({"version": pm.__version__, "read_s": read_s, "detect_s": detect_s, "edges_ms": edges}))
