package incident

// Metric is the course of the figure that an incident is about. It is kept when the incident ends, since samples are thinned.
type Metric struct {
	Name string `json:"name"`
	Unit string `json:"unit"` // "%" or "MiB"
	// Points holds pairs of the seconds since the incident was opened, and the value then.
	Points [][2]float64 `json:"points"`
}
