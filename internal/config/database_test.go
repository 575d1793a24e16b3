package config

import "testing"

func TestADatabasePasswordIsRedactedOnItsOwn(t *testing.T) {
	for _, url := range []string{"postgres://u:tulip%2Fanvil@db/x", "postgres://u:tulip/anvil@db/x", "postgres://db/x?password=tulip%2Fanvil&user=u"} {
		settings := Settings{Database: Database{URL: Secret(url)}}
		equal(t, url, settings.Redact("tulip/anvil at db"), "[redacted] at db")
	}
}
