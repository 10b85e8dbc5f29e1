"""A virtual machine with a kernel's real page flips, and what is run in it."""
