"""Making pairs: finding objects, changing them, and drawing cartoons."""
