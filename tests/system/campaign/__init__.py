"""The fault campaign and the soak. test_faults.py runs a little of each, and main.py any amount."""
