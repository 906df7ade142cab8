"""What people see: the live terminal view, text summaries and HTML reports."""
