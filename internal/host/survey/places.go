package survey

import "hermes-sre/internal/text/lazyregexp"

// The ways in which programs name a line of a file. The first that fits is taken.
var placePatterns = []*lazyregexp.Regexp{
	lazyregexp.New(`Unable to include (?P<file>/\S+) from \S+ at line (?P<line>\d+)`),
	lazyregexp.New(`(?i)line (?P<line>\d+) (?:of|in) (?:[a-z ]*file )?["']?(?P<file>/[^\s:"']+)`),
	lazyregexp.New(`(?P<file>/[^\s:"'\[\]]+)["']?(?::|[:,]? (?:on |at )?line:? )(?P<line>\d+)\b`),
}

// CutPlaces returns a message without the places that it names, and the innermost of them as "file:line", or "".
// A program that reports a chain of includes ends with the file at fault.
func CutPlaces(message string) (rest, place string) {
	for _, pattern := range placePatterns {
		for _, found := range pattern.FindAllStringSubmatch(message, -1) {
			if file := found[pattern.SubexpIndex("file")]; file[1] != '/' { // a URL has a port there
				place = file + ":" + found[pattern.SubexpIndex("line")]
			}
		}
		if place != "" {
			return pattern.ReplaceAllString(message, ""), place
		}
	}
	return message, ""
}
