"""Which of the sounds in a recording are alike, with nothing enrolled."""
