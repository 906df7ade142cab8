"""From outcomes to answers: shares, borders and group values."""
