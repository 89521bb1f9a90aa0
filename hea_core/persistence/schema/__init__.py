"""The stored form of a study, declared apart from the live classes.

Each module declares one section of the current format, and migrates that section from format 1.
"""
