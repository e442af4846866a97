"""What is kept of sessions without being asked. It stays on this machine until it is promoted."""
