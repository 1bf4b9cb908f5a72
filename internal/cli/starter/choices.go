package starter

import (
	"slices"

	"gopkg.in/yaml.v3"

	"hermes-sre/internal/config"
	"hermes-sre/internal/text/yamledit"
)

// Choices are what a person has asked setup to put in the config. An empty one changes nothing.
type Choices struct {
	HermesHome, HermesCommand string
	// Chat is where Hermes is to send the pages.
	Chat  string
	Allow []Entry
}

// AddTo changes the text of a config, which holds those settings, and leaves its comments and all else as they are.
func (c Choices) AddTo(text string, settings *config.Config) (string, error) {
	var edits []func(*yamledit.Document) error
	for _, place := range []struct{ key, wanted, present string }{
		{"home", c.HermesHome, settings.Hermes.Home}, {"command", c.HermesCommand, settings.Hermes.Command},
	} {
		if place.wanted != "" && place.wanted != place.present {
			edits = append(edits, func(d *yamledit.Document) error { return d.Set(yamledit.Scalar(place.wanted), "hermes", place.key) })
		}
	}
	isChat := func(channel config.Channel) bool { return channel.Type == config.HermesSend && channel.To == c.Chat }
	if c.Chat != "" && !slices.ContainsFunc(settings.Notify, isChat) {
		edits = append(edits, c.pageToChat)
	}
	for n, entry := range c.Allow {
		if !slices.Contains(settings.Allowlist[entry.Key], entry.Target) && !slices.Contains(c.Allow[:n], entry) {
			edits = append(edits, func(d *yamledit.Document) error {
				return extend(d, yamledit.Sequence([]string{entry.Target}), "remediation_allowlist", entry.Key)
			})
		}
	}
	if len(edits) == 0 {
		return text, nil
	}
	document, err := yamledit.Parse(text)
	for n := 0; n < len(edits) && err == nil; n++ {
		err = edits[n](document)
	}
	if err != nil {
		return "", err
	}
	return document.Text(), nil
}

// pageToChat adds the channel "hermes", or moves it to the chat if it is there.
func (c Choices) pageToChat(document *yamledit.Document) error {
	isOurs := func(node *yaml.Node) bool {
		var channel struct{ Type, Name string }
		return node.Decode(&channel) == nil && channel.Type == config.HermesSend && (channel.Name == "" || channel.Name == config.HermesSend)
	}
	chat, channels := yamledit.Scalar(c.Chat), document.Get("notify")
	switch {
	case yamledit.IsNull(channels):
	case isOurs(channels):
		return document.Set(chat, "notify", "to")
	case slices.ContainsFunc(channels.Content, isOurs):
		at := slices.IndexFunc(channels.Content, isOurs)
		list, channel := *channels, *channels.Content[at]
		list.Content, channel.Content = slices.Clone(list.Content), slices.Clone(channel.Content)
		for n := 0; n+1 < len(channel.Content); n += 2 {
			if channel.Content[n].Value == "to" {
				chat.LineComment, channel.Content[n+1] = channel.Content[n+1].LineComment, chat
			}
		}
		list.Content[at] = &channel
		return document.Set(&list, "notify")
	}
	words := yamledit.Sequence([]string{"type", config.HermesSend, "to"}).Content
	channel := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, Content: append(words, chat)}
	return extend(document, &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{channel}}, "notify")
}
