"""The learned swarm policy of Batra et al. (CoRL 2021). Only its own methods import this."""
