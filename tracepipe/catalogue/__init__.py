"""File names -> benchmarks, ranks and rounds, and the files that lie beside them."""
