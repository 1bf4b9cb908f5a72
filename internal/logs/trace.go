package logs

import "strings"

// traceState is how far into a stack trace an entry is, which decides what may still belong to it.
type traceState int

const (
	noTrace         traceState = iota
	pythonFrames               // after "Traceback"
	pythonException            // after the line that names the exception
	pythonChain                // after "During handling of the above exception"
	atFrames                   // Java's and Node's "at …"
	nodeSource                 // Node quotes the line that threw before it names the error
	goFrames
)

// startsTrace gives the state after an entry's first line.
func startsTrace(text string) traceState {
	switch {
	case isAt(text, 0, upper|digit) && text[0] != 'T': // most lines
		return noTrace
	case isTraceback(text), isPythonFrame(text):
		return pythonFrames
	case isAtFrame(text):
		return atFrames
	case hasAnyPrefix(text, "panic: ", "fatal error: "), isGoroutine(text):
		return goFrames
	case isNodeSource(text):
		return nodeSource
	}
	return noTrace
}

// continuesTrace reports whether a line belongs to a trace, and gives the state after it.
func continuesTrace(state traceState, text string) (traceState, bool) {
	switch state {
	case pythonFrames:
		if isIndented(text) {
			return pythonFrames, true
		}
		return pythonException, isPythonException(text)
	case pythonException:
		if hasAnyPrefix(text, "During handling of the above exception", "The above exception was the direct cause") {
			return pythonChain, true
		}
		return pythonException, isIndented(text) || hasAnyPrefix(text, "DETAIL:", "HINT:", "LINE ", "[SQL", "[parameters", "(Background")
	case pythonChain:
		return pythonFrames, isTraceback(text)
	case atFrames:
		return atFrames, isIndented(text) || text == "}" || hasAnyPrefix(text, causedBy, "Node.js v", "Emitted 'error' event")
	case goFrames:
		return goFrames, isIndented(text) || isGoroutine(text) || isGoCall(text) ||
			hasAnyPrefix(text, "[signal ", "created by ", "runtime stack:", "exit status ", "...")
	default:
		return noTrace, false
	}
}

const (
	causedBy = "Caused by: "
	uncaught = "Exception in thread "
)

func isIndented(text string) bool { return isAt(text, 0, space) }

func unindented(text string) string { return text[skip(text, 0, space):] }

func isTraceback(text string) bool {
	return strings.HasPrefix(text, "Traceback (most recent call last)")
}

func isPythonFrame(text string) bool {
	return isIndented(text) && strings.HasPrefix(unindented(text), `File "`) && strings.Contains(text, `", line `)
}

// typeName returns the dotted name that a line such as "a.b.Timeout: text" starts with.
func typeName(text string) string {
	end := skip(text, 0, alnum|underscore)
	for (byteAt(text, end) == '.' || byteAt(text, end) == '$') && isAt(text, end+1, alnum|underscore) {
		end = skip(text, end+1, alnum|underscore)
	}
	if end < len(text) && text[end] != ':' && !strings.HasPrefix(text[end:], " [") {
		return ""
	}
	return text[:end]
}

// isPythonException accepts any class name, since KeyboardInterrupt and socket.timeout are exceptions too.
func isPythonException(text string) bool { return has(typeName(text), lower) }

// isThrown recognises the line with which Java and Node name an error.
func isThrown(text string) bool {
	return hasAnySuffix(typeName(text), "Error", "Exception", "Throwable") || strings.HasPrefix(text, uncaught)
}

func isAtFrame(text string) bool {
	return isIndented(text) && strings.HasPrefix(unindented(text), "at ") && strings.ContainsAny(text, "(:")
}

func isGoroutine(text string) bool {
	return strings.HasPrefix(text, "goroutine ") && strings.HasSuffix(text, "]:")
}

func isGoCall(text string) bool {
	name, _, _ := strings.Cut(text, "(")
	return strings.HasSuffix(text, ")") && !has(name, space) && (name == "panic" || strings.Contains(name, "."))
}

// isNodeSource recognises "/srv/app.js:12" and "node:events:497".
func isNodeSource(text string) bool {
	if !hasAnyPrefix(text, "/", "file://", "node:") || has(text, space) {
		return false
	}
	colon := strings.LastIndexByte(text, ':')
	return only(text[colon+1:], digit) && (text[0] == 'n' || hasAnySuffix(text[:max(colon, 0)], "js", ".ts"))
}
