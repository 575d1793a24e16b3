package review

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/session"
)

// No supervisor runs here, as none does once the last feature is done.
func TestADrainOrTheDeadlineBoundsTheWritingOfTheReport(t *testing.T) {
	const stopAfter = time.Hour
	for name, stop := range map[string]func(*Options){
		"deadline": func(options *Options) { options.Deadline = stopAfter },
		"drain": func(options *Options) {
			drain := make(chan struct{})
			options.Drain = drain
			time.AfterFunc(stopAfter, func() { close(drain) })
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := &run{session: &session.Session{Settings: &config.Settings{}}, started: time.Now()}
			r.session.Lifetime, r.session.Stop = context.WithCancel(t.Context())
			stop(&r.options)
			go r.stopWhenTold()
			write, cancel := r.session.Closing(t.Context())
			defer cancel()
			<-write.Done()
			if waited := time.Since(r.started); waited != stopAfter+session.ClosingTime {
				t.Errorf("with a %s the write ended after %s, want %s", name, waited, stopAfter+session.ClosingTime)
			}
		})
	}
}
