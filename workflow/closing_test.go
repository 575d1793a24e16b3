package workflow

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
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
