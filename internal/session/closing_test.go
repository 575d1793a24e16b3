package session

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestAClosingWriteWaitsUntilTheOperationIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Session{}
		s.Lifetime, s.Stop = context.WithCancel(t.Context())
		lostLease, lose := context.WithCancel(t.Context())
		write, cancel := s.Closing(lostLease)
		defer cancel()
		lose()
		time.Sleep(24 * time.Hour)
		stopped := time.Now()
		s.Stop()
		<-write.Done()
		if waited := time.Since(stopped); waited != ClosingTime {
			t.Errorf("the write ended %s after the stop, want %s", waited, ClosingTime)
		}
		next, cancel := s.Closing(lostLease)
		defer cancel()
		<-next.Done()
		if waited := time.Since(stopped); waited != ClosingTime+lastTryTime {
			t.Errorf("the next write ended %s after the stop, want %s", waited, ClosingTime+lastTryTime)
		}
	})
}
