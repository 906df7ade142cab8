"""The pages. Their words are in templates/, their charts in assets/, and their data is gathered here."""
