"""The real scheduler, commit code and bucket store, in a world where one seed picks the faults.

python -m tests.simulation 100000     # seeds 0 to 99,999
python -m tests.simulation --seed 17  # tell one seed's story
"""
