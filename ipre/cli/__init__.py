"""The commands. They parse options, call the library and print; each imports the library only when it runs."""
