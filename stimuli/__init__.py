"""Reading, checking, generating and recolouring pairs."""
