"""The method `guided`: a model screens the questions, and puts the best candidates first."""
