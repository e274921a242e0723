"""Retinal OCT: pictures and device exports in, prepared B-scans out."""
