"""Input for the example project in `examples/corpus`."""

from pathlib import Path

CORPUS = Path(__file__).parents[1] / "examples/corpus"
CHAIN = [f"chain{number:02}" for number in range(12)]


def planted_chain():
    """Each article shares nine tenths of its words with the next, and the two ends share none."""
    words = [f"word{number}" for number in range(500)]
    return "".join(f"{id} {' '.join(words[20 * at :][:200])}\n" for at, id in enumerate(CHAIN))
