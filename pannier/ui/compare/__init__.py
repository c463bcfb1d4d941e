"""The Compare page: variants side by side, and saved checks."""
