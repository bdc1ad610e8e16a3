"""Large partitions on a Chroma server, which every process of a store shares."""
