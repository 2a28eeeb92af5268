"""Entailment under reordering: does a hypothesis follow from a dialogue, in any order of turns?"""
