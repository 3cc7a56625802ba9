"""What finished runs show, as records for the reports: one module for each command."""
