"""Makes up the examples' input, in ./data."""

import csv
import gzip
import json
from pathlib import Path
from random import Random

random = Random(1)
SYLLABLES = ["ba", "de", "fi", "go", "ku", "la", "me", "ni", "po", "ru", "sa", "té"]
WORDS = ["the", "river", "lantern", *("".join(random.choices(SYLLABLES, k=3)) for _ in range(900))]


def words(count):
    return random.choices(WORDS, [1 / rank for rank in range(1, len(WORDS) + 1)], k=count)


def save(name, lines):
    path = Path("data", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with (gzip.open if name.endswith(".gz") else open)(path, "wt", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


def save_json(name, rows):
    save(name, map(json.dumps, rows))


def page():
    return f"https://example.com/{random.randrange(60)}"


for number in range(4):
    save(f"books/{number}.txt", (" ".join(words(9)) for _ in range(500 + number)))
    save(
        f"edges/{number}.txt",
        (f"{random.randrange(99)} {random.randrange(99)}" for _ in range(300)),
    )
    clicks = [(f"user{random.randrange(40)}", random.randrange(86_400)) for _ in range(500)]
    save_json(f"logs/{number}.jsonl.gz", ({"user": user, "time": time} for user, time in clicks))

pages = (f"https://example.com/{number}" for number in range(60))
save_json("pages.jsonl", ({"url": url, "links": [page() for _ in range(5)]} for url in pages))

with open("data/customers.csv", "w", newline="", encoding="utf-8") as file:
    rows = [(id, f"Doe, {words(1)[0]}", random.choice(["BR", "DE", "JP"])) for id in range(50)]
    csv.writer(file).writerows([("id", "name", "country"), *rows])
orders = [(random.randrange(55), random.randrange(100, 9999)) for _ in range(400)]
save_json("orders.jsonl", ({"customer": customer, "cents": cents} for customer, cents in orders))

texts = [words(120) for _ in range(30)]
texts += [[*text[:-1], "reprinted"] for text in random.choices(texts, k=15)]
save_json("articles.jsonl", ({"id": id, "text": " ".join(text)} for id, text in enumerate(texts)))
