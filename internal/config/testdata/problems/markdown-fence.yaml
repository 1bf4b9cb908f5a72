```yaml
cpu_threshold: 80
```
