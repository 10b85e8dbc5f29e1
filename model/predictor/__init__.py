"""The shipped fits, which predict a pair's time from its pictures alone. See docs/difficulty.md."""
