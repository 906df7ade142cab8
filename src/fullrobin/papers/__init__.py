"""The experiments of Kovalerchuk, Todd and Henderson (2000), repeated on a download of the S&P 500."""
