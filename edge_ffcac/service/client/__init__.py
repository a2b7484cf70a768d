"""What `enroll` uses to record, through a running service or by itself."""
