"""Our speed against rivals, measured side by side. Each suite has `measure(options)`."""
