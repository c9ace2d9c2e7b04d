"""Language models and classifiers, local or behind a server."""

import os

# Names the device of every local model, here and in the processes that this one starts.
DEVICE_VARIABLE = "CLAIMSIEVE_DEVICE"

# Torch's threads spin while they wait, and all but stop when another program takes a core.
# OpenMP reads this once, as torch is imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
