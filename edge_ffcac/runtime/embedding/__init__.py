"""Sound to vectors, on the CPU or a GPU."""
