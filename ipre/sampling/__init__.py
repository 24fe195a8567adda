"""Which bags and sentences an epoch trains on."""
