"""What panes share, and what they may ask of the app."""
