"""One thin module a command. The command line imports only the one it runs."""
