cpu_threshold: 80
host_name: "web1
mem_threshold: 80
