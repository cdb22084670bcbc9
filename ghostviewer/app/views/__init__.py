"""Panels: each draws state and emits intents."""
