"""What the menus, keys and toolbar do. `table.py` declares each command once."""
