cpu_threshold: 80
mem_threshold:80
disk_threshold: 80
