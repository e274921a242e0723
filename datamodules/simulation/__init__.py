"""Drawn hearts, retinas and lesions, with exact labels."""
