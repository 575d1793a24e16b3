package forge

import "testing"

func TestParseCommand(t *testing.T) {
	for _, c := range []struct {
		body string
		// verb is empty for a comment that is no command.
		verb Verb
		text string
	}{
		{"/clawrun dismiss It is meant.", Dismiss, "It is meant."},
		{"\ufeff\r\n  /ClawRun\u00a0Dismiss:  déjà\r\nvu \r\n", Dismiss, "déjà\nvu"},
		{"/clawrun review --fresh", Review, "--fresh"},
		{"/clawrun ask\nWho calls it?", Ask, "Who calls it?"},
		{"/clawrun", Help, ""},
		{"/clawrun dismis it", Help, "it"},
		{"> The finding\n> in two lines\n\n/clawrun review", Review, ""},
		{"The caller checks this. /clawrun dismiss See `Show`.", Dismiss, "See `Show`."},
		{"Thanks!\n/clawrun accept We ship today", Accept, "We ship today"},
		{"I was wrong, /clawrun reopen.", Reopen, ""},
		{"@clawrun /clawrun override The model is down", Override, "The model is down"},
		{"```go\nx()\n```\n/clawrun ask Is this better?", Ask, "Is this better?"},
		{"", "", ""},
		{"Done. `/clawrun review` would do it.", "", ""},
		{"`Done. /clawrun review`", "", ""},
		{"````\n```\n/clawrun review\n````", "", ""},
		{"~~~\n/clawrun review", "", ""},
		{"You can write: /clawrun review", "", ""},
		{"See example.com./clawrun review", "", ""},
		{"> /clawrun review", "", ""},
		{"> A quotation that goes on\n/clawrun review", "", ""},
		{">>>\n\n/clawrun review\n>>>", "", ""},
		{"```\n/clawrun review\n```", "", ""},
		{"`/clawrun review`", "", ""},
		{"    /clawrun review", "", ""},
		{"\t/clawrun review", "", ""},
		{"<!--\n/clawrun review\n-->", "", ""},
		{"Try /clawrun review", "", ""},
		{"/clawrunner review", "", ""},
	} {
		if got, ok := ParseCommand(Comment{Body: c.body}); got.Verb != c.verb || got.Text != c.text || ok != (c.verb != "") {
			t.Errorf("%q: got %q, %q, %t", c.body, got.Verb, got.Text, ok)
		}
	}
}

func TestWhatComesBeforeACommandLeavesOutQuotations(t *testing.T) {
	got, _ := ParseCommand(Comment{Body: "> It panics.\n\n`Show` checks this.\nAlways. /clawrun dismiss"})
	if want := "`Show` checks this.\nAlways."; got.Before != want {
		t.Errorf("got %q, want %q", got.Before, want)
	}
}

func TestMentions(t *testing.T) {
	for body, want := range map[string]bool{
		"@Review-App why?": true, "Why is that, @review-app.": true, "(cc @review-app[bot])": true,
		"@review-apps why?": false, "> @review-app why?": false, "`@review-app`": false, "mail@review-app": false, "@review-app/team": false,
	} {
		if mentions(body, "review-app[bot]") != want {
			t.Errorf("%q: want %t", body, want)
		}
	}
}
