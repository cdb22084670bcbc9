"""What the panels of `views` have in common: their table, their base class and their docks."""
