"""Labels for new nodes, with the labels of the old nodes held fixed."""
