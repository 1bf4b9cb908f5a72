package api

// Inspector reads the host for a person or a model that wants to look further. It changes and stores nothing.
type Inspector interface{}
