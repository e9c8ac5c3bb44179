"""Why a model predicted what it did: arrays in, arrays out."""
