"""These benchmarks use tenancies shaped like real ones, with 150 ms on each request and each connection."""
