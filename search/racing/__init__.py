"""Racing: allocation of seeds to candidate configs, independent of Ray and of the models."""
