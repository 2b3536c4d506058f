"""Readers for what stands between markers. The formats are put together from these."""
