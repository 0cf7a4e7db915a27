"""The search for the weights of the coreference ILP."""
