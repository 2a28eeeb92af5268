"""The orderer, our own reconstruction model. Start at `system.Orderer`, which loads torch."""
