"""Tables of marked sounds, as Audacity, Raven and spreadsheets have them."""
