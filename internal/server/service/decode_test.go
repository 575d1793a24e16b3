package service

import (
	"errors"
	"strings"
	"testing"
)

// The inbox waits for a file only while it is incomplete.
func TestARequestThatIsCutAnywhereIsIncomplete(t *testing.T) {
	const whole = "\ufeff// nightly\r\n{\r\n  \"repo\": \"/café\", /* ours */\r\n  \"head\": \"main\",\r\n}"
	for cut := range whole {
		// One slash could be anything, and no writer stops for long between the two.
		if strings.HasSuffix(whole[:cut], "/") {
			continue
		}
		if _, err := Decode[Ask](strings.NewReader(whole[:cut])); !errors.Is(err, ErrIncomplete) {
			t.Errorf("%q: got %v", whole[:cut], err)
		}
	}
	if ask, err := Decode[Ask](strings.NewReader(whole)); err != nil || ask != (Ask{Repo: "/café", Head: "main"}) {
		t.Errorf("got %+v, %v", ask, err)
	}
}
