package failure

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/state"
)

func TestKindsAndCodes(t *testing.T) {
	quota := &provider.Error{Kind: provider.Quota}
	for _, test := range []struct {
		err  error
		kind Kind
		code state.OptionalString
	}{
		{errors.New("disk full"), Other, ""},
		{ErrValidationFailed, Validation, ""},
		{&patch.ConflictError{}, Conflict, ""},
		{config.Invalid("bad flag"), Usage, ""},
		{&state.LockedError{}, Locked, "lock-conflict"},
		{state.ErrLeaseLost, LeaseLost, "lease-lost"},
		{quota, Provider, "provider-quota"},
		{context.Canceled, Interrupted, "interrupted"},
		{errors.Join(ErrInterrupted, quota), Provider, "provider-quota"},
	} {
		wrapped := fmt.Errorf("review: %w", test.err)
		if kind, code := KindOf(wrapped), Code(wrapped); kind != test.kind || code != test.code {
			t.Errorf("%v: got kind %d and code %q, want %d and %q", test.err, kind, code, test.kind, test.code)
		}
	}
}
