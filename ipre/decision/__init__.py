"""From probabilities to answers, in the one step that `decider` takes. No torch."""
