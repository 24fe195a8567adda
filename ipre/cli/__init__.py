"""One module a command. Each parses options, calls the library and prints, and imports that only when it runs."""
