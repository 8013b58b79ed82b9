"""What any part may use: errors, files, quantities and each ISA's plain data."""
