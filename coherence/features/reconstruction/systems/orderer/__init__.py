"""Our own reconstruction model. `system.Orderer` is the way in; importing it loads torch."""
