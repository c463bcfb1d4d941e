"""Words, passages and ranking: what every search in Pannier is made of."""
