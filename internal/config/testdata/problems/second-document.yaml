---
cpu_threshold: 80
---
auto_remediate: true
