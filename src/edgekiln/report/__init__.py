"""What a run tells its user: a closing table and a page."""
