"""The hard rule and its calibration: the only code that carries a guarantee."""
