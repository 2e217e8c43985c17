"""From follicles and cells to a follicular lymphoma grade: fields, review, second read and result."""
