package database

// Dialect is what one kind of server adds to the model.
type Dialect struct {
	// Program is the name in the server's facts.
	Program string
	// Types are its names in the settings. The first is the one that a plan uses.
	Types []string
	// Connect logs in for a fix.
	Connect func(Access) (Conn, error)
	// Backups are the executables whose sessions are backups, whatever those call themselves.
	Backups []string
	// Pooler is the executable of a pooler that can be asked, and Pooled asks it. Pooled returns the pooler's
	// client for each Backend that serves one. Both are optional.
	Pooler string
	Pooled func(pooler Access) (map[int]Session, error)

	// CancelSQL and EndSQL are what a person would run. Each is a format for a session's ID.
	CancelSQL, EndSQL string
	// CancelLoses says what becomes of a cancelled statement's work, as a sentence for the preview, with no full stop.
	CancelLoses string
	// Each remedy names the settings that keep a fault from coming back.
	LockRemedy, PreparedRemedy, ConnectionRemedy, QueryRemedy string
}

// Conn is one connection to a server. Each call has a time limit.
type Conn interface {
	Activity() (Activity, error)
	// Cancel cancels the statement of a session that still waits for a lock, and End ends a session that is still idle.
	// The session comes from the latest call of Activity.
	Cancel(Session) error
	End(Session) error
	Close()
}
