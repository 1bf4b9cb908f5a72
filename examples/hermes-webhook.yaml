# For Hermes's own config.yaml: the route by which the hermes_webhook channel wakes the agent.
# In secrets.env, set HERMES_WEBHOOK_URL=http://127.0.0.1:8644/webhooks/sre, and HERMES_WEBHOOK_SECRET to this secret.
platforms:
  webhook:
    enabled: true
    extra:
      host: 127.0.0.1
      port: 8644
      routes:
        sre:
          secret: CHANGE-ME
          events: [opened, test]
          skills: [sre-incident]
          prompt: "The watchdog reports host={host} incident={incident} severity={severity} category={category} status={status}"
          deliver: telegram
