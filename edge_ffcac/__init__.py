"""Few-shot, class-incremental sound recognition for small boards."""
