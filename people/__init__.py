"""What builds the shipped model `people`. None of this is part of the package."""
