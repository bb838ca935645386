"""One attempt of user code. Read `runner`, then `mapping`, `collecting` and `reducing`."""
