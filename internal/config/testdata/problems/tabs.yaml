probes:
	- url: http://127.0.0.1/
			timeout_seconds: 2
