package main

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// lastChance is how long a cancelled command has to release what it holds. Leases
// and child processes are safe even if it takes longer and we leave.
const lastChance = 5 * time.Second

// shutdown turns the first signal into a drain and the second into a stop.
type shutdown struct {
	drain chan struct{}
	// drains is set while a command has work to drain. Otherwise the first signal stops it.
	drains atomic.Bool
	signal atomic.Int32
}

func watchSignals(stop context.CancelFunc) *shutdown {
	s := &shutdown{drain: make(chan struct{})}
	signals := make(chan os.Signal, 3)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		first, _ := (<-signals).(syscall.Signal)
		s.signal.Store(int32(first))
		close(s.drain)
		if s.drains.Load() {
			<-signals
		}
		stop()
		select {
		case <-signals:
		case <-time.After(lastChance):
		}
		os.Exit(s.exitCode())
	}()
	return s
}

// draining returns a channel that the first signal closes.
func (s *shutdown) draining() <-chan struct{} {
	s.drains.Store(true)
	return s.drain
}

// exitCode is zero unless a signal came.
func (s *shutdown) exitCode() int {
	if number := s.signal.Load(); number != 0 {
		return 128 + int(number)
	}
	return 0
}
