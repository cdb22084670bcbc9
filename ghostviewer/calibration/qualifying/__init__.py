"""A GSF held against limits: its measures, the verdict, and what it means beside a sign."""
