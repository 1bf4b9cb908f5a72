cpu_threshold=90
