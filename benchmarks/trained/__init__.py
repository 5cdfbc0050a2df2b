"""Healthy and broken runs of real trainers: the scripts that train them, their logs and their labels."""
