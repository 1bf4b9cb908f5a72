package phpfpm

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/lazyregexp"
)

var workers = &program.Workers{
	Title:   lazyregexp.New(`^php-fpm[\d.]*: pool (\S+)`),
	Setting: "pm.max_children",
	Reports: []*lazyregexp.Regexp{
		lazyregexp.New(`server reached (pm\.)?max_children setting`), lazyregexp.New(`script '.*' .*executing too slow`),
	},
	IfStuck: "Set request_terminate_timeout in the pool, so that such a request ends, and slowlog to see where it waits. " +
		"A higher pm.max_children only delays the fault.",
	IfBusy: "Find the slow pages with the pool's slowlog, or raise pm.max_children as far as memory allows.",
}

// messages are those of PHP itself too, so they also explain PHP inside Apache.
var messages = []program.Message{{
	Pattern: lazyregexp.New(`PHP Fatal error: +Allowed memory size of \d+ bytes exhausted.*`),
	Kind:    cause.RequestLimit, Means: "ends requests that reach PHP's memory_limit",
	Remedy: "Make that code use less memory, or raise memory_limit in php.ini or in the pool.",
}, {
	Pattern: lazyregexp.New(`PHP Fatal error: +Maximum execution time of \d+ seconds? exceeded.*`),
	Kind:    cause.RequestLimit, Means: "ends requests that reach PHP's max_execution_time",
	Remedy: "Make that code faster, or raise max_execution_time in php.ini or in the pool.",
}, {
	Pattern: lazyregexp.New(`PHP (?:Fatal|Parse) error: .*`),
	Kind:    cause.ApplicationError, Means: "ends requests with a fatal error",
	Remedy: "Fix the code at that line, or go back to the previous release. display_errors should stay off.",
}, {
	Pattern: lazyregexp.New(`\[pool \S+\] child \d+, script .* execution timed out .*`),
	Effect:  program.Overruns, Kind: cause.WorkerTimeout, Means: "has its workers killed for taking longer than request_terminate_timeout",
	Remedy: "Find what that script waits for with the pool's slowlog. If it needs that long, raise request_terminate_timeout.",
}}

var wordPressExtension = lazyregexp.New(`/(?:wp-content|web/app)/(?:mu-)?(plugin|theme)s/([\w.-]+?)(?:\.php\b|/)`)

// extensionIn names the first plugin or theme in an error. That is where it was raised, or else the innermost caller.
func extensionIn(text string) string {
	found := wordPressExtension.FindStringSubmatch(text)
	if found == nil {
		return ""
	}
	return "WordPress " + found[1] + " " + found[2]
}
