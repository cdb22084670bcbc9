"""The corrector, and the stages that methods share."""
