"""What users run: the command line and one recipe per pipeline."""
