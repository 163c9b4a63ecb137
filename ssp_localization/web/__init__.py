"""The page of `ssp view`: a site on its floor plan, with live robots and recorded drives."""
