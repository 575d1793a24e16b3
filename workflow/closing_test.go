package workflow

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clawrun/clawrun/internal/config"
)

func TestAClosingWriteWaitsUntilTheOperationIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &session{}
		s.wanted, s.giveUp = context.WithCancel(t.Context())
		lostLease, lose := context.WithCancel(t.Context())
		write, cancel := s.closing(lostLease)
		defer cancel()
		lose()
		time.Sleep(24 * time.Hour)
		stopped := time.Now()
		s.giveUp()
		<-write.Done()
		if waited := time.Since(stopped); waited != closingTime {
			t.Errorf("the write ended %s after the stop, want %s", waited, closingTime)
		}
		next, cancel := s.closing(lostLease)
		defer cancel()
		<-next.Done()
		if waited := time.Since(stopped); waited != closingTime+lastTryTime {
			t.Errorf("the next write ended %s after the stop, want %s", waited, closingTime+lastTryTime)
		}
	})
}

// No supervisor runs here, as none does once the last feature is done.
func TestADrainOrTheDeadlineBoundsTheWritingOfTheReport(t *testing.T) {
	const stopAfter = time.Hour
	for name, stop := range map[string]func(*ReviewOptions){
		"deadline": func(options *ReviewOptions) { options.Deadline = stopAfter },
		"drain": func(options *ReviewOptions) {
			drain := make(chan struct{})
			options.Drain = drain
			time.AfterFunc(stopAfter, func() { close(drain) })
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := &run{session: &session{settings: &config.Settings{}}, started: time.Now()}
			r.wanted, r.giveUp = context.WithCancel(t.Context())
			stop(&r.options)
			go r.giveUpWhenStopped()
			write, cancel := r.closing(t.Context())
			defer cancel()
			<-write.Done()
			if waited := time.Since(r.started); waited != stopAfter+closingTime {
				t.Errorf("with a %s the write ended after %s, want %s", name, waited, stopAfter+closingTime)
			}
		})
	}
}
