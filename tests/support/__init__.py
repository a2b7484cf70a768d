"""What the tests and some scripts share: fixtures, local servers, a toy model and a fake GPU."""
