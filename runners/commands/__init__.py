"""One module for each family of commands. The command line imports only the one it runs."""
