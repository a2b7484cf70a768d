"""This machine: its files, its cores, its board and its configuration files."""
