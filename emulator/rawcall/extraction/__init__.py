"""Help for a weak model with a typed answer: its likelihoods choose among values for each field, or leave one out."""
