"""The dialog that settles how a file is read, and describes its sensor."""
