cpu_threshold: 80
watched_services: [nginx
mem_threshold: 80
