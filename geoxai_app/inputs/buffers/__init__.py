"""Statistics of map layers within circles round each site."""
