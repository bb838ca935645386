"""The coordinator: the scheduler, wired to gRPC and to storage. It never imports user code."""
