"""TensorBoard event files: records, the events in them, and a fast path for runs of like records."""
