"""One module or package for each task. No other code names a task."""
