"""Rewriting a graph in FP16 or INT8."""
