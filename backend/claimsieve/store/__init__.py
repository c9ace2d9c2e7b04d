"""What lies in the state folder: results, labels, filters, runs and jobs."""
