"""How often troth's verdicts are right. `python -m benchmarks.accuracy` prints the table."""
