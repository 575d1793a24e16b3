package config

import (
	"net/url"
	"strings"
)

// passwords returns each password in the URL, as written and decoded. It cuts by hand,
// since a URL that does not parse has a password too.
func (d Database) passwords() []string {
	_, rest, _ := strings.Cut(d.URL.Reveal(), "://")
	var found []string
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		_, password, _ := strings.Cut(rest[:at], ":")
		found = append(found, password)
	}
	for _, after := range strings.Split(rest, "password=")[1:] {
		password, _, _ := strings.Cut(after, "&")
		found = append(found, password)
	}
	for _, password := range found {
		if decoded, err := url.PathUnescape(password); err == nil {
			found = append(found, decoded)
		}
	}
	return found
}
