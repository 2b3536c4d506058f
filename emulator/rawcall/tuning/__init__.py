"""Fitting the weights of the aids to cases whose right answers are known."""
