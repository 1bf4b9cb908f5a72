package api

// ChannelQuery names notification channels.
type ChannelQuery struct {
	Names []string `json:"names,omitempty"`
}

// ChannelResult is what came of a test message.
type ChannelResult struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Delivered bool   `json:"delivered"`
	Error     string `json:"error,omitempty"`
}
