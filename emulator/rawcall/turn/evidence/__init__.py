"""The features of the questions that a led turn weighs. docs/leading.md explains them."""
