"""Live links: packets that may come late, twice, out of order or never."""
