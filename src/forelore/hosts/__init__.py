"""Agent hosts: the hook's client, the server that answers it, and setting both up."""
