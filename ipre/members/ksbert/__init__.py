"""KSBERT: a span model, a domain dictionary, and a graph network over dependency trees."""
