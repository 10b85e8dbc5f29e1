"""The study, its sessions, the schedule, the store and the stations."""
