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
		{"", "", ""},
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
		if verb, text, ok := ParseCommand(c.body); verb != c.verb || text != c.text || ok != (c.verb != "") {
			t.Errorf("%q: got %q, %q, %t", c.body, verb, text, ok)
		}
	}
}
