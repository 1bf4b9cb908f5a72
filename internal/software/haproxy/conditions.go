package haproxy

import (
	"regexp"
	"slices"
	"strings"

	"hermes-sre/internal/host/web"
	"hermes-sre/internal/text/lazyregexp"
)

// rules reads the conditions of a frontend's rules, for its listeners with TLS or for those without.
type rules struct {
	acls web.Block
	tls  bool
	// hostNames collects the names that the conditions compare with.
	hostNames []string
}

// when returns a copy of a route for each way in which the "if" or "unless" of a rule can hold.
func (r *rules) when(rule web.Directive, route web.Route) (routes []web.Route) {
	at := slices.IndexFunc(rule.Args, func(word string) bool { return word == "if" || word == "unless" })
	if at < 0 {
		return []web.Route{route}
	}
	alternatives := r.alternatives(rule.Args[at+1:])
	if rule.Args[at] == "unless" {
		if len(alternatives) > 1 {
			return web.Under([]web.Route{route}, web.Condition{})
		}
		terms := alternatives[0]
		alternatives = nil
		for _, term := range terms {
			alternatives = append(alternatives, []web.Condition{term.Not()})
		}
	}
	for _, conditions := range alternatives {
		routes = append(routes, web.Under([]web.Route{route}, conditions...)...)
	}
	return routes
}

func (r *rules) alternatives(words []string) [][]web.Condition {
	alternatives, negated := [][]web.Condition{nil}, false
	for n := 0; n < len(words); n++ {
		word, reversed := strings.CutPrefix(words[n], "!")
		negated = negated != reversed
		var tests [][]string
		switch word {
		case "":
			continue
		case "||", "or":
			alternatives = append(alternatives, nil)
			continue
		case "{":
			length := max(slices.Index(words[n:], "}"), 1)
			tests, n = [][]string{words[n+1 : n+length]}, n+length
		default:
			for _, acl := range r.acls {
				if acl.Arg(0) == word {
					tests = append(tests, acl.Args[1:])
				}
			}
		}
		condition := r.anyOf(tests)
		condition.Negated, negated = condition.Negated != negated, false
		alternatives[len(alternatives)-1] = append(alternatives[len(alternatives)-1], condition)
	}
	return alternatives
}

var (
	pathFetch = lazyregexp.New(`^(?:path|url)(?:_(beg|end|reg|sub|dir))?(?:,lower)?$`)
	hostFetch = lazyregexp.New(`(?i)^(?:(?:req\.)?hdr(?:_(beg|end|reg|sub|dom))?\(host\)|ssl_fc_sni(?:_(end|reg))?)(?:,.*)?$`)
)

// anyOf joins the lines of one ACL, such as "path_beg /api". They must all test the path, or all the host name.
func (r *rules) anyOf(tests [][]string) web.Condition {
	var onPath, onHost []string
	for _, words := range tests {
		test := web.Directive{Args: words}
		path, host := pathFetch.FindStringSubmatch(test.Arg(0)), hostFetch.FindStringSubmatch(test.Arg(0))
		switch {
		case test.Arg(0) == "ssl_fc" && len(tests) == 1:
			return web.Condition{Pattern: regexp.MustCompile(""), Negated: !r.tls}
		case test.Has("-f") || path == nil && host == nil:
			return web.Condition{}
		case path != nil:
			onPath = append(onPath, r.expressions(test, path[1], false)...)
		default:
			onHost = append(onHost, r.expressions(test, host[1]+host[2], true)...)
		}
	}
	switch {
	case len(onPath) > 0 && len(onHost) == 0:
		return web.PathMatches(strings.Join(onPath, "|"))
	case len(onHost) > 0 && len(onPath) == 0:
		return web.HostMatches(strings.Join(onHost, "|"))
	}
	return web.Condition{}
}

// expressions turns each value of a test into a regular expression.
func (r *rules) expressions(test web.Directive, method string, onHost bool) (expressions []string) {
	flags := "(?:"
	for n := 1; n < len(test.Args); n++ {
		value := test.Args[n]
		switch value {
		case "-i":
			flags = "(?i:"
			continue
		case "-m":
			method, n = test.Arg(n+1), n+1
			continue
		}
		if onHost && method != "reg" {
			value, _, _ = strings.Cut(value, ":")
		}
		expression := regexp.QuoteMeta(value)
		switch method {
		case "reg":
			expression = value
		case "beg":
			expression = "^" + expression
		case "end":
			expression += "$"
		case "", "str":
			expression = "^" + expression + "$"
		}
		if name := strings.ToLower(value); onHost && slices.Contains([]string{"", "str", "dom"}, method) && !slices.Contains(r.hostNames, name) {
			r.hostNames = append(r.hostNames, name)
		}
		expressions = append(expressions, flags+expression+")")
	}
	return expressions
}
