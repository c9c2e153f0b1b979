"""The engine's benchmarks. `tools/bench/run` starts them."""
