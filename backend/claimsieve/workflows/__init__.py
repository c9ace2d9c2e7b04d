"""Whole tasks, shared by the command line and the pages."""
