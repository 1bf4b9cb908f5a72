auto_remediate: true
