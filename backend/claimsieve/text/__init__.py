"""Reading prose and maths: spans, claims, numbers, edges and arithmetic."""
