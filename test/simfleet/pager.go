package simfleet

import (
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Page is the body of the generic webhook.
type Page struct {
	Event, Host, Severity, Title, Message string
	At                                    time.Time `json:"-"`
}

// Pager receives the webhook of every host.
type Pager struct {
	mu      sync.Mutex
	pages   []Page
	refused []string
}

func (p *Pager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	page := Page{At: time.Now()}
	p.mu.Lock()
	defer p.mu.Unlock()
	if json.NewDecoder(r.Body).Decode(&page) != nil || slices.Contains(p.refused, page.Host) {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	p.pages = append(p.pages, page)
}

// Refuse fails the deliveries of these hosts, and of no others.
func (p *Pager) Refuse(hosts ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refused = hosts
}

// Take returns what has come since the last call.
func (p *Pager) Take() []Page {
	p.mu.Lock()
	defer p.mu.Unlock()
	pages := p.pages
	p.pages = nil
	return pages
}
