hermes: &self
  <<: *self
