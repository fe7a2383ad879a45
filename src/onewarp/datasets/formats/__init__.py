"""The readers. `opening.FORMATS` lists them, and says what each provides."""
