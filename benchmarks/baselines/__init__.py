"""What a user would write, for the jobs that no other tool does. It runs beside the peers."""
