package server

import (
	"context"
	"log/slog"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/wait"
	"github.com/clawrun/clawrun/state"
)

// drainOnRotation returns a channel that is closed with drain, or once the database's URL has been
// replaced by one that works. Other secrets are read at each use, but a pool keeps its URL for life.
func drainOnRotation(ctx context.Context, drain <-chan struct{}, settings *config.Live, log *slog.Logger) <-chan struct{} {
	inUse := settings.Current().Database.URL
	if inUse == "" {
		return drain
	}
	watching, stop := context.WithCancel(ctx)
	go func() {
		defer stop()
		select {
		case <-drain:
		case <-watching.Done():
		}
	}()
	go func() {
		defer stop()
		awaitNewURL(watching, inUse, settings, log)
	}()
	return watching.Done()
}

func awaitNewURL(ctx context.Context, inUse config.Secret, settings *config.Live, log *slog.Logger) {
	var refused config.Secret
	for wait.For(ctx, time.Second) == nil {
		url := settings.Current().Database.URL
		if url == inUse {
			continue
		}
		database, err := state.OpenDatabase(ctx, url.Reveal())
		if err == nil {
			database.Close()
			log.Info("the database's URL was rotated; the server drains and connects again")
			return
		}
		if url != refused && ctx.Err() == nil {
			log.Warn("the database's new URL does not work yet, so the old one stays in use", "error", err)
			refused = url
		}
	}
}
