package logs

import (
	"slices"
	"strings"

	"hermes-sre/internal/text/ascii"
	"hermes-sre/internal/text/lazyregexp"
)

// Verdict is the line of an entry that says what went wrong, and where.
type Verdict struct {
	Line     string `json:"line"`
	Location string `json:"location,omitempty"` // file:line
}

// Deciding gives the line of a stack trace that says what went wrong, and the innermost frame that is
// neither the runtime's nor a library's. For any other entry it gives the first line.
func Deciding(entry Entry) Verdict { return decide(strings.Split(entry.Text, "\n")).Verdict }

// decision is a verdict with the numbers of the lines that it rests on.
type decision struct {
	Verdict
	lines []int
}

func decide(lines []string) decision {
	found := decision{Verdict: Verdict{Line: lines[0]}}
	switch {
	case len(lines) == 1:
	case slices.ContainsFunc(lines, isPythonFrame):
		found.python(lines)
	case slices.ContainsFunc(lines, isGoroutine):
		found.golang(lines)
	case slices.ContainsFunc(lines, isAtFrame):
		found.javaOrNode(lines)
	}
	found.Line = strings.TrimSpace(found.Line)
	return found
}

var (
	pythonFrame = lazyregexp.New(`File "([^"]+)", line (\d+)`)
	goFrame     = lazyregexp.New(`^\s+(\S+\.go:\d+)`)
	javaFrame   = lazyregexp.New(`^\s+at (?:\S*/)?([^\s/(]+)\(([^():]+:\d+)\)`)
	nodeFrame   = lazyregexp.New(`^\s+at (?:.* \(|async )?(?:file://)?([^()]+:\d+):\d+\)?(?: \{)?$`)
	nodeCode    = lazyregexp.New(`^\s+code: '([^']+)'`)
)

var (
	pythonLibraries = []string{"/site-packages/", "/dist-packages/", "/lib/python", "/lib64/python", "<"}
	goLibraries     = []string{"/pkg/mod/", "/vendor/", "@v", "/usr/local/go/", "/usr/lib/go"}
	// goStandard recognises the standard library by its functions' names, wherever Go was installed.
	goStandard = []string{
		"panic(", "runtime.", "runtime/", "internal/", "net.", "net/", "os.", "os/", "io.", "sync.", "sync/", "syscall.", "log.", "log/",
		"reflect.", "encoding/", "database/sql", "crypto/", "strings.", "bytes.", "bufio.", "fmt.", "regexp.", "time.", "testing.",
	}
	javaLibraries = []string{
		"java.", "javax.", "jakarta.", "jdk.", "sun.", "com.sun.", "kotlin.", "kotlinx.", "scala.",
		"org.springframework.", "org.apache.", "org.hibernate.", "org.eclipse.", "org.postgresql.", "org.mariadb.", "org.jboss.",
		"com.mysql.", "com.mongodb.", "com.zaxxer.", "com.fasterxml.", "com.google.", "ch.qos.", "redis.clients.",
		"io.netty.", "io.grpc.", "io.lettuce.", "io.undertow.", "reactor.", "okhttp3.",
	}
)

func (d *decision) python(lines []string) {
	root, last, frame, inFrames := -1, -1, -1, false
	for i, text := range lines {
		switch {
		case isPythonFrame(text):
			inFrames = true
			if match := pythonFrame.FindStringSubmatch(text); match != nil && !ascii.ContainsAny(match[1], pythonLibraries...) {
				d.Location, frame = match[1]+":"+match[2], i
			}
		case inFrames && isPythonException(text):
			inFrames, last = false, i
			if root < 0 {
				root = i
			}
		}
	}
	// An exception counts only after a frame, so the frames before these two must survive shortening too.
	d.lines = []int{frame, root, last, lastBefore(lines, root, isPythonFrame), lastBefore(lines, last, isPythonFrame)}
	if last < 0 {
		return
	}
	d.Line = lines[last]
	if !strings.Contains(d.Line, lines[root]) {
		d.Line += " (caused by " + lines[root] + ")"
	}
}

// lastBefore returns -1 if no line before the end matches.
func lastBefore(lines []string, end int, matches func(string) bool) int {
	at := end - 1
	for at >= 0 && !matches(lines[at]) {
		at--
	}
	return max(at, -1)
}

func (d *decision) golang(lines []string) {
	goroutine := slices.IndexFunc(lines, isGoroutine)
	d.lines = []int{goroutine}
	if at := slices.IndexFunc(lines, func(text string) bool { return ascii.HasAnyPrefix(text, "panic: ", "fatal error: ") }); at >= 0 {
		d.Line, d.lines = lines[at], append(d.lines, at)
	}
	for i := goroutine + 1; i < len(lines); i++ {
		match := goFrame.FindStringSubmatch(lines[i])
		if match != nil && !ascii.ContainsAny(match[1], goLibraries...) && !ascii.HasAnyPrefix(strings.TrimPrefix(lines[i-1], "created by "), goStandard...) {
			d.Location, d.lines = match[1], append(d.lines, i-1, i)
			return
		}
	}
}

func (d *decision) javaOrNode(lines []string) {
	firstFrame := slices.IndexFunc(lines, isAtFrame)
	thrown := lastBefore(lines, len(lines), func(text string) bool { return strings.HasPrefix(text, causedBy) })
	if thrown < 0 {
		thrown = lastBefore(lines, firstFrame, isThrown)
	}
	if thrown < 0 {
		thrown = max(0, firstFrame-1)
	}
	d.Line, d.lines = strings.TrimPrefix(lines[thrown], causedBy), []int{thrown, firstFrame}
	if _, afterThread, found := strings.Cut(d.Line, `" `); found && strings.HasPrefix(d.Line, uncaught) {
		d.Line = afterThread
	}
	if at := slices.IndexFunc(lines, nodeCode.MatchString); at >= 0 {
		d.lines = append(d.lines, at)
		if code := nodeCode.FindStringSubmatch(lines[at])[1]; !strings.Contains(d.Line, code) {
			d.Line += " (" + code + ")"
		}
	}

	// A cause often has only library frames of its own; the application's are then in what wraps it.
	for end := len(lines); end > 0; {
		start := max(0, lastBefore(lines, end, func(text string) bool { return strings.HasPrefix(text, causedBy) }))
		for i := start; i < end; i++ {
			d.Location = applicationFrame(lines[i])
			if d.Location != "" {
				d.lines = append(d.lines, start, i)
				return
			}
		}
		end = start
	}
	if at := slices.IndexFunc(lines, isNodeSource); at >= 0 && !isNodeLibrary(lines[at]) {
		d.Location = strings.TrimPrefix(lines[at], "file://")
	}
}

func applicationFrame(text string) string {
	if match := javaFrame.FindStringSubmatch(text); match != nil && !ascii.HasAnyPrefix(match[1], javaLibraries...) {
		return match[2]
	}
	if match := nodeFrame.FindStringSubmatch(text); match != nil && !isNodeLibrary(match[1]) {
		return match[1]
	}
	return ""
}

func isNodeLibrary(place string) bool {
	return ascii.HasAnyPrefix(place, "node:", "internal/") || strings.Contains(place, "/node_modules/") || !strings.Contains(place, "/")
}
