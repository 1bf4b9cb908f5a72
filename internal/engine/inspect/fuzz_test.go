package inspect

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

// The caller of try_url picks a path and a query. Neither can move the request to another host, or off the route that was checked.
func FuzzURLToTry(f *testing.F) {
	for _, seed := range []string{"http://Shop.example:80/a%2Fb/?c=d#e", "https://[::1]?@b", "http://a/b/%2e%2e/c", "http://a/%2F@b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		asked, err := parseURL(text)
		if err != nil {
			return
		}
		sent, err := url.Parse("http://shop.example" + asked.RequestURI())
		if err != nil || sent.Host != "shop.example" || sent.Path != asked.Path || strings.ContainsAny(asked.RequestURI(), " \r\n") {
			t.Errorf("it asks for %q (%v)", asked.RequestURI(), err)
		}
		if plain := path.Clean(asked.Path); asked.Path != plain && asked.Path != plain+"/" {
			t.Errorf("it takes the path %q", asked.Path)
		}
	})
}
