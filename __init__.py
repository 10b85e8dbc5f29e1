"""A lab station for flicker change-blindness studies."""
