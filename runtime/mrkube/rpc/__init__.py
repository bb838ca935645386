"""gRPC between mrkube's processes. Callers see only the model's types, never protobuf's."""

import os

# gRPC's C core would log every refused connection, and stall each subprocess that we start.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
