package session

import (
	"context"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// MoveTo has the session go on in another checkout, whose head is the session's, and with a store that the caller
// throws away. The settings stay, and so does the store of answers. checkOut is that of [Options].
func (s *Session) MoveTo(checkout *repo.Checkout, checkOut func(context.Context) error, store *state.Store) {
	s.Checkout, s.Options.CheckOut, s.Store = checkout, checkOut, store
	s.Scope, s.Head, s.checkedOut = Scope{Since: s.Base()}, repo.Head{Commit: s.Head.Commit}, s.Head.Commit
}
