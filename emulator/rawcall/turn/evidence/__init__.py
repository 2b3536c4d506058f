"""The features of each question that a led turn weighs, in a file for each. docs/accuracy.md explains them."""
