"""The units that make a machine boot into a station, and their installer."""
