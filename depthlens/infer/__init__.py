"""The inference job: draw files, score those not yet stored, store them."""
